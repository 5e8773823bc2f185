cmake_minimum_required(VERSION 3.25)
project(wholestep VERSION 0.1.0 DESCRIPTION "A compiler and runtime for differentiable physics" LANGUAGES C CXX)

option(WHOLESTEP_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WHOLESTEP_MPI "Run on several ranks, if MPI is found" ON)
option(WHOLESTEP_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/sanitizers.cmake)
include(cmake/settings.cmake)

# Another project builds only the libraries that it links.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT WHOLESTEP_BUILD_TESTS)
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

add_subdirectory(ir)
add_subdirectory(passes)
add_subdirectory(codegen)
add_subdirectory(runtime)
add_subdirectory(frontends/exported)
add_subdirectory(frontends/cpp)
add_subdirectory(frontends/plasma)
add_subdirectory(frontends/bloch)
add_subdirectory(frontends/io)
add_subdirectory(frontends/workflows)
add_subdirectory(frontends/cli)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
  include(cmake/package.cmake)
endif()

if(WHOLESTEP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
