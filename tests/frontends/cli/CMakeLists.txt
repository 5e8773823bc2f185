find_package(nlohmann_json REQUIRED)

wholestep_test(cli
  SOURCES
    machines.cpp mpirun.cpp process.cpp workspace.cpp
    command_test.cpp compile_test.cpp cuda_test.cpp deck_test.cpp device_test.cpp
    drbx_files_test.cpp drbx_models_test.cpp
    export_test.cpp expression_test.cpp fault_test.cpp fci_test.cpp fit_test.cpp grad_test.cpp initial_field_test.cpp
    kept_work_test.cpp reference_test.cpp restart_test.cpp run_test.cpp study_test.cpp uq_test.cpp
    diffusion_study_test.cpp named_number_test.cpp ranks_fault_test.cpp ranks_test.cpp released_test.cpp
  LIBRARIES wholestep::workflows wholestep::exported nlohmann_json::nlohmann_json)
add_library(wholestep_pretence MODULE pretence.cpp)
add_dependencies(test_cli wholestep wholestep_pretence stand_in_driver stand_in_nvrtc)
set_source_files_properties(ranks_fault_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "PRETENCE=\"$<TARGET_FILE:wholestep_pretence>\"")
target_compile_definitions(test_cli PRIVATE
  WHOLESTEP_COMMAND="$<TARGET_FILE:wholestep>" WHOLESTEP_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
set_source_files_properties(machines.cpp PROPERTIES COMPILE_DEFINITIONS
  "DRIVER_FOLDER=\"$<TARGET_FILE_DIR:stand_in_driver>\";NVRTC_FOLDER=\"$<TARGET_FILE_DIR:stand_in_nvrtc>\"")
# The tests use flags that only Open MPI's launcher has.
if(WHOLESTEP_MPI AND EXISTS "${MPIEXEC_EXECUTABLE}" AND EXISTS "${MPI_C_HEADER_DIR}/openmpi")
  set(mpirun ${MPIEXEC_EXECUTABLE})
endif()
set_source_files_properties(mpirun.cpp PROPERTIES COMPILE_DEFINITIONS "WHOLESTEP_MPIRUN=\"${mpirun}\"")

wholestep_test(diffraction
  SOURCES
    mpirun.cpp process.cpp workspace.cpp diffraction/laboratory.cpp
    diffraction/inputs_test.cpp diffraction/preprocess_test.cpp diffraction/ranks_test.cpp
    diffraction/refine_test.cpp diffraction/released_test.cpp diffraction/simulate_test.cpp
  LIBRARIES wholestep::workflows nlohmann_json::nlohmann_json)
add_dependencies(test_diffraction wholestep)
target_compile_definitions(test_diffraction PRIVATE
  WHOLESTEP_COMMAND="$<TARGET_FILE:wholestep>" WHOLESTEP_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
set_source_files_properties(released_test.cpp diffraction/released_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "WHOLESTEP_RELEASED=\"${CMAKE_CURRENT_SOURCE_DIR}/released\"")
