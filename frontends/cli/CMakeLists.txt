find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

wholestep_library(cli
  agreement.cpp byte_count.cpp cache.cpp case.cpp console.cpp devices.cpp init.cpp inspect.cpp memory.cpp
  placement.cpp process_grid.cpp scattered.cpp simulation.cpp tables.cpp
  compile/compile.cpp compile/export.cpp
  drbx/diffusion.cpp drbx/fluid.cpp drbx/lane.cpp drbx/mesh.cpp drbx/reader.cpp drbx/vorticity.cpp
  drbx/format.cpp drbx/restart.cpp drbx/results.cpp drbx/run_keys.cpp
  models/fci_domain.cpp models/fci_pictures.cpp models/four_field.cpp models/hasegawa_wakatani.cpp
  models/initial_field.cpp models/kinds.cpp models/model.cpp models/two_field.cpp
  run/beginning.cpp run/checksum.cpp run/claim.cpp run/folder_lock.cpp run/illustrator.cpp run/interrupt.cpp
  run/journal.cpp run/output_folder.cpp run/ownership.cpp run/pictures.cpp run/profile.cpp run/progress.cpp
  run/provenance.cpp run/read_back.cpp run/record.cpp run/recorder.cpp run/restart.cpp run/run.cpp run/stability.cpp
  run/start.cpp run/stepper.cpp run/summary.cpp
  study/catalogue.cpp study/chaos.cpp study/conditions.cpp study/failure.cpp study/fit.cpp study/fit_record.cpp
  study/grad.cpp study/influence.cpp study/jacobian.cpp study/linearisation.cpp study/minimise.cpp study/misfit.cpp
  study/pictures.cpp study/plans.cpp study/quantities.cpp study/question.cpp study/reversal.cpp study/rollout.cpp
  study/sampling.cpp study/search_space.cpp study/study.cpp study/targets.cpp study/uq.cpp)
target_link_libraries(wholestep_cli
  PUBLIC wholestep::wholestep wholestep::config wholestep::io
  PRIVATE wholestep::fci wholestep::plasma nlohmann_json::nlohmann_json PkgConfig::xxhash)

add_subdirectory(diffraction)

add_executable(wholestep main.cpp flags.cpp diffraction/commands.cpp)
target_include_directories(wholestep PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(wholestep PRIVATE wholestep::cli wholestep::diffraction_cli CLI11::CLI11)

# The command finds the examples by this path from itself, wherever it is installed, and in the build tree too.
set_source_files_properties(init.cpp PROPERTIES COMPILE_DEFINITIONS WHOLESTEP_EXAMPLES="../share/wholestep/examples")
if(PROJECT_IS_TOP_LEVEL)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/wholestep)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/share/wholestep/examples SYMBOLIC)
endif()
set_target_properties(wholestep_cli PROPERTIES UNITY_BUILD OFF)
