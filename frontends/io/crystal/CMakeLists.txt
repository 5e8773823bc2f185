# The files of electron diffraction: structures, data and experiment.yaml.
add_library(wholestep_cif_lexer STATIC cif_lexer.cpp)
set_target_properties(wholestep_cif_lexer PROPERTIES CXX_STANDARD 17)
target_include_directories(wholestep_cif_lexer PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(wholestep_cif_lexer SYSTEM PRIVATE ${GEMMI_INCLUDE_DIR})

wholestep_library(crystal_io
  block_reader.cpp cif_parser.cpp cif_writer.cpp
  ccp4.cpp cell.cpp geometry_loops.cpp sites.cpp space_group.cpp symmetry_notation.cpp
  data_file.cpp ellipsoids.cpp experiment_file.cpp experiment_folder.cpp structure_file.cpp refined_cif.cpp synthetic_data.cpp)
target_link_libraries(wholestep_crystal_io PUBLIC wholestep::bloch wholestep::io PRIVATE wholestep::config wholestep_cif_lexer)
