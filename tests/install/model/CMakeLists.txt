# A user's project. It takes an installed wholestep, or with -DFROM_GIT=URL builds one.
cmake_minimum_required(VERSION 3.25)
project(model LANGUAGES CXX)

if(FROM_GIT)
  include(FetchContent)
  FetchContent_Declare(wholestep GIT_REPOSITORY ${FROM_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(wholestep)
else()
  find_package(wholestep 0.1 REQUIRED)
endif()

add_executable(model ${EXAMPLES}/kuramoto_sivashinsky.cpp)
target_link_libraries(model PRIVATE wholestep::wholestep)

add_executable(run_exported ${EXAMPLES}/run_exported.cpp)
target_link_libraries(run_exported PRIVATE wholestep::exported)

add_executable(gray_scott ${EXAMPLES}/gray_scott.cpp)
target_link_libraries(gray_scott PRIVATE wholestep::workflows)

add_executable(library_calls ${EXAMPLES}/library_calls.cpp)
target_link_libraries(library_calls PRIVATE wholestep::workflows)
