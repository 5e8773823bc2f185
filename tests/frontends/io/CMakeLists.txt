wholestep_test(io
  SOURCES support.cpp file_test.cpp npy_test.cpp npz_test.cpp read_array_test.cpp history_test.cpp
  LIBRARIES wholestep::io Threads::Threads)

wholestep_test(pictures
  SOURCES support.cpp image.cpp scale_test.cpp plot_test.cpp movie_test.cpp
  LIBRARIES wholestep::io GIF::GIF PkgConfig::cairo)

wholestep_test(crystal_files
  SOURCES
    crystal/samples.cpp
    crystal/cif_test.cpp crystal/data_test.cpp crystal/experiment_test.cpp crystal/structure_test.cpp
    crystal/writer_test.cpp
  LIBRARIES wholestep::crystal_io)
