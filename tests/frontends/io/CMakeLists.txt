wholestep_test(io
  SOURCES
    image.cpp support.cpp
    byte_count_test.cpp config_test.cpp file_test.cpp history_test.cpp lazy_array_test.cpp movie_test.cpp npy_test.cpp
    npz_test.cpp plot_test.cpp read_array_test.cpp scale_test.cpp section_test.cpp
  LIBRARIES wholestep::config wholestep::io GIF::GIF PkgConfig::cairo Threads::Threads)

# clang cannot compile gemmi's parser as C++20.
add_library(wholestep_gemmi_oracle STATIC crystal/gemmi_oracle.cpp)
set_target_properties(wholestep_gemmi_oracle PROPERTIES CXX_STANDARD 17)
target_include_directories(wholestep_gemmi_oracle PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(wholestep_gemmi_oracle PRIVATE -O0)

wholestep_test(crystal_files
  SOURCES
    crystal/samples.cpp
    crystal/cif_test.cpp crystal/data_test.cpp crystal/experiment_test.cpp crystal/structure_test.cpp
    crystal/writer_test.cpp
  LIBRARIES wholestep::crystal_io wholestep_gemmi_oracle)
