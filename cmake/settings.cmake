# Compiler settings and the dependencies that every folder shares.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  # The hot code is generated at run time, so -O3 would only slow the build.
  set(CMAKE_CXX_FLAGS_RELEASE "-O2")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  find_program(WHOLESTEP_CCACHE ccache)
  if(WHOLESTEP_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # Without this leave it caches nothing that uses a precompiled header.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${WHOLESTEP_CCACHE})
  endif()
  # No object then depends on where the checkout lies, so that several can share a cache.
  add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  find_program(WHOLESTEP_MOLD mold)
  if(WHOLESTEP_MOLD)
    add_link_options(-fuse-ld=mold)
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The project that fetches this one may have no build type. With no optimisation at all, the compiler is slow, and a
# pragma of fmt's breaks Eigen's intrinsics under g++ 12.
add_compile_options($<$<CONFIG:>:-O2> $<$<CONFIG:Debug>:-Og>)

# Host arithmetic must round as written: the interpreter is the oracle for generated code.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -Wno-sign-compare -ffp-contract=off)
# A switch with no default is how a pass says that it needs a rule for every case.
add_compile_options(-Werror=switch)
# g++ 12 reports impossible overlaps inside std::string at -O2.
add_compile_options(-Wno-restrict)
# g++ takes a source that a unit includes for a header, in which a member of a private type would be a fault.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(WHOLESTEP_WERROR)
  add_compile_options(-Werror)
endif()

if(WHOLESTEP_BUNDLE)
  include(cmake/bundle.cmake)
else()
  find_package(fmt REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# The standard library and fmt are most of what the compiler reads for any source, so they are precompiled.
# wholestep_headers(<target> <headers>...) does that with the flags of a target, which others with those flags reuse.
function(wholestep_headers target)
  set(headers algorithm array chrono cmath complex filesystem fstream functional map memory mutex numeric optional random
    ranges set span sstream string thread unordered_map variant vector fmt/format.h ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${headers})
  target_link_libraries(${target} PRIVATE fmt::fmt)
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
endfunction()

add_library(wholestep_library_headers OBJECT)
wholestep_headers(wholestep_library_headers)

# wholestep_unity(<target>) compiles those of a target's sources that lie in one folder as one unit, so that headers and
# templates are paid for once. Private names must therefore differ within a folder. A source with flags of its own is
# still compiled alone.
function(wholestep_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  # What is generated changes more often than its neighbours.
  list(FILTER sources EXCLUDE REGEX "^/")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# wholestep_library(<name> <sources>...) defines the target wholestep_<name> of one folder.
function(wholestep_library name)
  add_library(wholestep_${name} STATIC ${ARGN})
  add_library(wholestep::${name} ALIAS wholestep_${name})
  target_include_directories(wholestep_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_features(wholestep_${name} PUBLIC cxx_std_20)
  target_link_libraries(wholestep_${name} PRIVATE fmt::fmt)
  target_precompile_headers(wholestep_${name} REUSE_FROM wholestep_library_headers)
  wholestep_unity(wholestep_${name})
endfunction()
