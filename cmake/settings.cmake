# Compiler settings and the dependencies that every folder shares.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  # The hot code is generated at run time, so -O3 would only slow the build.
  set(CMAKE_CXX_FLAGS_RELEASE "-O2")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
  find_program(WHOLESTEP_MOLD mold)
  if(WHOLESTEP_MOLD)
    add_link_options(-fuse-ld=mold)
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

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

# wholestep_library(<name> <sources>...) defines the target wholestep_<name> of one folder.
function(wholestep_library name)
  add_library(wholestep_${name} STATIC ${ARGN})
  add_library(wholestep::${name} ALIAS wholestep_${name})
  target_include_directories(wholestep_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_features(wholestep_${name} PUBLIC cxx_std_20)
  target_link_libraries(wholestep_${name} PRIVATE fmt::fmt)
endfunction()
