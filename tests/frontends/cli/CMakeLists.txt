find_package(nlohmann_json REQUIRED)

# Runs the command as a user would.
wholestep_library(test_command diffraction/laboratory.cpp machines.cpp mpirun.cpp process.cpp workspace.cpp)
set_source_files_properties(diffraction/laboratory.cpp PROPERTIES UNITY_GROUP cli)
target_link_libraries(wholestep_test_command
  PUBLIC wholestep_test_support wholestep::workflows wholestep::exported nlohmann_json::nlohmann_json)
add_library(wholestep_pretence MODULE pretence.cpp)
add_dependencies(wholestep_test_command wholestep wholestep_pretence stand_in_driver stand_in_nvrtc)
# The tests use flags that only Open MPI's launcher has.
if(WHOLESTEP_MPI AND EXISTS "${MPIEXEC_EXECUTABLE}" AND EXISTS "${MPI_C_HEADER_DIR}/openmpi")
  set(mpirun ${MPIEXEC_EXECUTABLE})
endif()
target_compile_definitions(wholestep_test_command
  PUBLIC WHOLESTEP_COMMAND="$<TARGET_FILE:wholestep>" WHOLESTEP_EXAMPLES="${PROJECT_SOURCE_DIR}/examples"
         WHOLESTEP_RELEASED="${CMAKE_CURRENT_SOURCE_DIR}/released" PRETENCE="$<TARGET_FILE:wholestep_pretence>"
  PRIVATE DRIVER_FOLDER="$<TARGET_FILE_DIR:stand_in_driver>" NVRTC_FOLDER="$<TARGET_FILE_DIR:stand_in_nvrtc>"
          NVRTC_12_FOLDER="$<TARGET_FILE_DIR:stand_in_nvrtc_12>" WHOLESTEP_MPIRUN="${mpirun}")

wholestep_test(decks KEEP_KERNELS LIBRARIES wholestep_test_command SOURCES
  decks/command_test.cpp decks/deck_test.cpp decks/expression_test.cpp decks/initial_field_test.cpp
  decks/drbx_files_test.cpp decks/drbx_models_test.cpp)
wholestep_test(runs KEEP_KERNELS LIBRARIES wholestep_test_command SOURCES
  runs/fault_test.cpp runs/fci_test.cpp runs/kept_work_test.cpp runs/reference_test.cpp runs/released_test.cpp
  runs/restart_test.cpp runs/run_test.cpp)
wholestep_test(studies KEEP_KERNELS LIBRARIES wholestep_test_command SOURCES
  studies/diffusion_study_test.cpp studies/fit_test.cpp studies/grad_test.cpp studies/named_number_test.cpp
  studies/study_test.cpp studies/uq_test.cpp)
wholestep_test(machines KEEP_KERNELS LIBRARIES wholestep_test_command SOURCES
  machines/compile_test.cpp machines/cuda_test.cpp machines/device_test.cpp machines/export_test.cpp
  machines/ranks_test.cpp machines/ranks_fault_test.cpp)
wholestep_test(diffraction KEEP_KERNELS LIBRARIES wholestep_test_command SOURCES
  diffraction/inputs_test.cpp diffraction/preprocess_test.cpp diffraction/ranks_test.cpp diffraction/refine_test.cpp
  diffraction/released_test.cpp diffraction/simulate_test.cpp)
wholestep_test(geometry KEEP_KERNELS LIBRARIES wholestep_test_command SOURCES
  geometry/commands_test.cpp geometry/files_test.cpp geometry/known_devices.cpp geometry/order_test.cpp)
