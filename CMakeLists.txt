cmake_minimum_required(VERSION 3.25)
project(wholestep VERSION 0.1.0 DESCRIPTION "A compiler and runtime for differentiable physics" LANGUAGES C CXX)

option(WHOLESTEP_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WHOLESTEP_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/settings.cmake)

add_subdirectory(ir)
add_subdirectory(passes)
add_subdirectory(codegen)
add_subdirectory(runtime)
add_subdirectory(frontends/exported)
add_subdirectory(frontends/cpp)
add_subdirectory(frontends/plasma)
add_subdirectory(frontends/io)
add_subdirectory(frontends/cli)

if(WHOLESTEP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
