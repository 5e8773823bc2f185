# Only ./run builds these. clang compiles the parsers again, with libFuzzer's probes and the sanitizers, and they take
# the place of their plain versions in the libraries. CMake has one compiler for a language, so a launcher swaps it.
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)

set(parsers
  bloch/crystal/*.cpp bloch/refinement/restraints.cpp cpp/linalg/einsum.cpp equations/*.cpp
  exported/description.cpp exported/file.cpp
  io/config/*.cpp io/crystal/*.cpp io/magnetic/*.cpp io/netcdf/*.cpp io/history_reader.cpp io/lazy_array.cpp io/npy*.cpp
  io/npz_reader.cpp io/read_array.cpp io/spelling.cpp io/text.cpp io/unicode.cpp
  plasma/fci/devices/spline.cpp plasma/fci/devices/tokamak.cpp plasma/fci/devices/vmec_surfaces.cpp
  workflows/backends/*.cpp workflows/case/*.cpp workflows/drbx/*.cpp workflows/models/*.cpp
  workflows/common/storage.cpp workflows/diffraction/saved_work.cpp workflows/output/restart.cpp
  workflows/study/plans.cpp workflows/study/quantities.cpp workflows/study/scan.cpp
  ../runtime/image.cpp ../runtime/kernel_cache.cpp)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/frontends/)
file(GLOB parsers RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${parsers})
add_library(wholestep_fuzzed_parsers OBJECT EXCLUDE_FROM_ALL ${parsers})
set_target_properties(wholestep_fuzzed_parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
wholestep_unity(wholestep_fuzzed_parsers)
# Two of the folders have one name.
list(FILTER parsers INCLUDE REGEX /bloch/)
set_source_files_properties(${parsers} PROPERTIES UNITY_GROUP bloch)
set_source_files_properties(${PROJECT_SOURCE_DIR}/frontends/io/crystal/cif_lexer.cpp PROPERTIES COMPILE_OPTIONS -std=c++17)
target_include_directories(wholestep_fuzzed_parsers PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(wholestep_fuzzed_parsers SYSTEM PRIVATE ${GEMMI_INCLUDE_DIR})
target_link_libraries(wholestep_fuzzed_parsers
  PUBLIC wholestep::workflows wholestep::crystal_io nlohmann_json::nlohmann_json fmt::fmt
  PRIVATE Eigen3::Eigen tomlplusplus::tomlplusplus)

add_executable(fuzz EXCLUDE_FROM_ALL cases.cpp main.cpp netcdf.cpp stored_formats.cpp texts.cpp)
target_compile_definitions(fuzz PRIVATE WHOLESTEP_SOURCES="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz PRIVATE wholestep_fuzzed_parsers wholestep_test_support ZLIB::ZLIB)
# A plain version comes along with the other sources of its unit. The first definition counts.
target_link_options(fuzz PRIVATE LINKER:--allow-multiple-definition)

set_target_properties(wholestep_fuzzed_parsers fuzz PROPERTIES
  CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/clang CXX_LINKER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/clang)
