# Files and pictures.
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(netcdf REQUIRED IMPORTED_TARGET netcdf)

wholestep_library(io
  failure.cpp file.cpp unicode.cpp
  npy.cpp npy_header.cpp npz.cpp read_array.cpp
  history_reader.cpp history_writer.cpp netcdf/classic.cpp netcdf/dataset.cpp netcdf/history_schema.cpp)
target_link_libraries(wholestep_io PUBLIC wholestep::ir PRIVATE PkgConfig::libzip PkgConfig::netcdf)
