# The files of electron diffraction: structures, data and experiment.yaml.
find_package(yaml-cpp REQUIRED)

add_library(wholestep_cif_lexer STATIC cif_lexer.cpp)
set_target_properties(wholestep_cif_lexer PROPERTIES CXX_STANDARD 17)
target_include_directories(wholestep_cif_lexer PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(wholestep_cif_lexer SYSTEM PRIVATE ${GEMMI_INCLUDE_DIR})

wholestep_library(crystal_io
  block_reader.cpp cif_parser.cpp cif_tokens.cpp cif_writer.cpp text.cpp
  cell.cpp chemistry.cpp data_file.cpp group_tables.cpp operators.cpp sites.cpp space_group.cpp structure_file.cpp
  experiment_file.cpp experiment_folder.cpp keys.cpp settings_keys.cpp yaml.cpp
  atom_loops.cpp items.cpp refined_cif.cpp synthetic_data.cpp)
target_link_libraries(wholestep_crystal_io PUBLIC wholestep::bloch wholestep::io PRIVATE wholestep_cif_lexer yaml-cpp)
set_target_properties(wholestep_crystal_io PROPERTIES UNITY_BUILD OFF)
