find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
find_path(WHOLESTEP_SPECTRA Spectra/GenEigsSolver.h HINTS ${WHOLESTEP_BUNDLE}/include REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

wholestep_library(workflows
  backends/backends.cpp backends/detachment.cpp backends/fci_differentiable.cpp backends/hasegawa_wakatani.cpp
  backends/numpy_random.cpp backends/rerun.cpp backends/stellarator.cpp backends/torus.cpp backends/translation.cpp
  backends/tubes.cpp backends/writer.cpp
  models/scrape_off_layer.cpp
  case/initial_field.cpp case/load.cpp case/method.cpp case/setup.cpp case/survey.cpp
  common/claim.cpp common/placement.cpp common/ranks.cpp common/reporter.cpp common/storage.cpp common/text.cpp
  diffraction/checkpoint.cpp diffraction/converge.cpp diffraction/figures.cpp diffraction/hand.cpp
  diffraction/infer.cpp diffraction/job.cpp diffraction/page.cpp diffraction/preprocess.cpp diffraction/refine.cpp
  diffraction/report.cpp diffraction/saved_work.cpp diffraction/score_files.cpp diffraction/simulate.cpp diffraction/validate.cpp
  drbx/diffusion.cpp drbx/fluid.cpp drbx/layout.cpp drbx/legs.cpp drbx/mesh.cpp drbx/reader.cpp drbx/translate.cpp
  drbx/vorticity.cpp drbx/writer.cpp
  models/equations.cpp models/field_lines.cpp models/hasegawa_wakatani.cpp models/model.cpp models/scope.cpp models/sections.cpp
  geometry/geometry.cpp geometry/picture.cpp models/devices.cpp
  modes/eigenproblem.cpp modes/modes.cpp
  output/folder.cpp output/illustrator.cpp output/ownership.cpp output/provenance.cpp output/record.cpp
  output/restart.cpp output/writer.cpp
  run/averages.cpp run/probe.cpp run/time_series.cpp
  run/inspect.cpp run/pictures.cpp run/recorder.cpp run/run.cpp run/simulation.cpp run/stability.cpp run/start.cpp
  run/stepper.cpp
  study/covariance.cpp study/ensemble.cpp study/scan.cpp study/scan_results.cpp study/sensitivity.cpp
  study/case_function.cpp study/compile.cpp study/failure.cpp study/fit.cpp study/fit_record.cpp study/grad.cpp
  study/jacobian.cpp study/objective.cpp study/pictures.cpp study/plans.cpp study/quantities.cpp study/rollout.cpp
  study/sampling.cpp study/search_space.cpp study/study.cpp study/substitution.cpp study/uq.cpp)
# Its templates are slow to compile, so it stays apart from what includes the headers of a case.
set_source_files_properties(modes/eigenproblem.cpp PROPERTIES UNITY_GROUP eigenproblem)
target_include_directories(wholestep_workflows SYSTEM PRIVATE ${WHOLESTEP_SPECTRA})
# The headers of the physics and of the configuration tree are named from the root.
target_include_directories(wholestep_workflows PUBLIC include ${PROJECT_SOURCE_DIR})
target_link_libraries(wholestep_workflows
  PUBLIC wholestep::wholestep wholestep::config wholestep::crystal_io wholestep::fci wholestep::plasma
  PRIVATE wholestep::sol
  PRIVATE wholestep::equations Eigen3::Eigen nlohmann_json::nlohmann_json PkgConfig::xxhash ${CMAKE_DL_LIBS})
