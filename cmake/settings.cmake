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
# g++ 12 reports impossible overlaps inside std::string at -O2.
add_compile_options(-Wno-restrict)
if(WHOLESTEP_WERROR)
  add_compile_options(-Werror)
endif()

find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# The standard library and fmt are most of what the compiler reads for any source, so they are precompiled.
# wholestep_headers(<target> <headers>...) does that with the flags of a target, which others with those flags reuse.
function(wholestep_headers target)
  set(headers algorithm array cmath complex filesystem functional map memory numeric optional ranges set span string
    variant vector fmt/format.h ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${headers})
  target_link_libraries(${target} PRIVATE fmt::fmt)
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
endfunction()

add_library(wholestep_library_headers OBJECT)
wholestep_headers(wholestep_library_headers)

# wholestep_library(<name> <sources>...) defines the target wholestep_<name> of one folder.
function(wholestep_library name)
  add_library(wholestep_${name} STATIC ${ARGN})
  add_library(wholestep::${name} ALIAS wholestep_${name})
  target_include_directories(wholestep_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_features(wholestep_${name} PUBLIC cxx_std_20)
  target_link_libraries(wholestep_${name} PRIVATE fmt::fmt)
  target_precompile_headers(wholestep_${name} REUSE_FROM wholestep_library_headers)
endfunction()
