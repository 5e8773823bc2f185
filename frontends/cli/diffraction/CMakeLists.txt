# commands.cpp is part of the executable, with the other code that sees CLI11.
wholestep_library(diffraction_cli
  converge.cpp infer.cpp preprocess.cpp refine.cpp simulate.cpp validate.cpp
  alignments.cpp checkpoint.cpp job.cpp new_frames.cpp results.cpp saved_work.cpp
  figures.cpp overview.cpp report.cpp score_files.cpp score_text.cpp)
target_link_libraries(wholestep_diffraction_cli
  PUBLIC wholestep::cli wholestep::crystal_io
  PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(wholestep_diffraction_cli PROPERTIES UNITY_BUILD OFF)
