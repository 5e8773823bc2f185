# Files and pictures.
pkg_check_modules(cairo REQUIRED IMPORTED_TARGET GLOBAL cairo)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(netcdf REQUIRED IMPORTED_TARGET netcdf)
find_package(GIF 5 REQUIRED GLOBAL)

wholestep_library(io
  failure.cpp file.cpp lazy_array.cpp spelling.cpp unicode.cpp
  npy.cpp npy_header.cpp npz_reader.cpp npz_writer.cpp read_array.cpp
  history_reader.cpp history_writer.cpp netcdf/classic.cpp netcdf/dataset.cpp netcdf/decode.cpp
  netcdf/history_schema.cpp netcdf/orient.cpp
  movie.cpp plot.cpp picture/axes.cpp picture/canvas.cpp picture/colour.cpp picture/colouring.cpp
  picture/field_figure.cpp picture/palette.cpp picture/scale.cpp picture/scatter_figure.cpp picture/section_figure.cpp
  picture/trace_figure.cpp
  chart.cpp)
target_link_libraries(wholestep_io
  PUBLIC wholestep::ir
  PRIVATE GIF::GIF PkgConfig::cairo PkgConfig::libzip PkgConfig::netcdf)

add_subdirectory(crystal)
