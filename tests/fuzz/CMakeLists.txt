# Only ./run builds these. clang compiles the parsers again, with libFuzzer's probes and the sanitizers, and they take
# the place of their plain versions in the libraries. CMake has one compiler for a language, so a launcher swaps it.
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB parsers RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/frontends/io/crystal/*.cpp
  ${PROJECT_SOURCE_DIR}/frontends/io/magnetic/*.cpp)
list(APPEND parsers
  frontends/bloch/crystal/symmetry.cpp
  frontends/io/config/document.cpp frontends/io/config/expression.cpp frontends/io/config/formula.cpp
  frontends/io/config/yaml.cpp
  frontends/equations/analysis.cpp frontends/equations/complex.cpp frontends/equations/constraints.cpp
  frontends/equations/fluxes.cpp frontends/equations/grid_instant.cpp frontends/equations/lowering.cpp
  frontends/equations/terms.cpp frontends/workflows/models/equations.cpp frontends/workflows/models/scope.cpp
  frontends/workflows/common/storage.cpp frontends/workflows/output/restart.cpp
  frontends/exported/description.cpp frontends/exported/file.cpp
  frontends/io/lazy_array.cpp frontends/io/netcdf/classic.cpp frontends/io/npy.cpp frontends/io/npy_header.cpp
  frontends/io/npz_reader.cpp frontends/io/spelling.cpp frontends/io/text.cpp frontends/io/unicode.cpp
  runtime/image.cpp runtime/kernel_cache.cpp)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(wholestep_fuzzed_parsers OBJECT EXCLUDE_FROM_ALL ${parsers})
set_target_properties(wholestep_fuzzed_parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_source_files_properties(${PROJECT_SOURCE_DIR}/frontends/io/crystal/cif_lexer.cpp PROPERTIES COMPILE_OPTIONS -std=c++17)
target_include_directories(wholestep_fuzzed_parsers PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(wholestep_fuzzed_parsers SYSTEM PRIVATE ${GEMMI_INCLUDE_DIR})
target_link_libraries(wholestep_fuzzed_parsers
  PUBLIC wholestep::workflows wholestep::crystal_io nlohmann_json::nlohmann_json fmt::fmt
  PRIVATE tomlplusplus::tomlplusplus)

add_executable(fuzz EXCLUDE_FROM_ALL main.cpp stored_formats.cpp texts.cpp)
target_compile_definitions(fuzz PRIVATE WHOLESTEP_SOURCES="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz PRIVATE wholestep_fuzzed_parsers wholestep_test_support ZLIB::ZLIB)
# A plain version comes along with the other sources of its unit. The first definition counts.
target_link_options(fuzz PRIVATE LINKER:--allow-multiple-definition)

set_target_properties(wholestep_fuzzed_parsers fuzz PROPERTIES
  CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/clang CXX_LINKER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/clang)
