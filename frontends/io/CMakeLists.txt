# Files and pictures.
pkg_check_modules(cairo REQUIRED IMPORTED_TARGET GLOBAL cairo fontconfig)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(netcdf REQUIRED IMPORTED_TARGET netcdf)
find_package(GIF 5 REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED)
find_path(WHOLESTEP_BOOST boost/archive/iterators/base64_from_binary.hpp REQUIRED)

wholestep_library(io
  chart.cpp failure.cpp file.cpp history_reader.cpp history_writer.cpp lazy_array.cpp markup.cpp movie.cpp npy.cpp
  npy_header.cpp npz_reader.cpp npz_writer.cpp plot.cpp read_array.cpp spelling.cpp table.cpp text.cpp unicode.cpp
  magnetic/device_file.cpp magnetic/essos.cpp magnetic/geqdsk.cpp magnetic/lines.cpp magnetic/makegrid.cpp
  magnetic/stellopt.cpp
  netcdf/classic.cpp netcdf/dataset.cpp netcdf/decode.cpp netcdf/encode.cpp netcdf/history_schema.cpp netcdf/orient.cpp
  picture/axes.cpp picture/canvas.cpp picture/colour.cpp picture/field_figure.cpp picture/scale.cpp
  picture/scatter_figure.cpp picture/section_figure.cpp picture/trace_figure.cpp)
target_include_directories(wholestep_io SYSTEM PRIVATE ${WHOLESTEP_BOOST})
target_link_libraries(wholestep_io
  PUBLIC wholestep::ir
  PRIVATE GIF::GIF nlohmann_json::nlohmann_json PkgConfig::cairo PkgConfig::libzip PkgConfig::netcdf)

add_subdirectory(config)
add_subdirectory(crystal)
