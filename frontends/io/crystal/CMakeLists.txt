# The files of electron diffraction: structures, data and experiment.yaml.
find_package(yaml-cpp REQUIRED)

add_library(wholestep_cif_lexer STATIC cif_lexer.cpp)
set_target_properties(wholestep_cif_lexer PROPERTIES CXX_STANDARD 17)
target_include_directories(wholestep_cif_lexer PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(wholestep_cif_lexer SYSTEM PRIVATE ${GEMMI_INCLUDE_DIR})

wholestep_library(crystal_io
  block_reader.cpp cell.cpp cif_parser.cpp cif_writer.cpp data_file.cpp experiment_file.cpp experiment_folder.cpp
  keys.cpp refined_cif.cpp settings_keys.cpp sites.cpp space_group.cpp structure_file.cpp symmetry_notation.cpp
  synthetic_data.cpp text.cpp yaml.cpp)
target_link_libraries(wholestep_crystal_io PUBLIC wholestep::bloch wholestep::io PRIVATE wholestep_cif_lexer yaml-cpp)
