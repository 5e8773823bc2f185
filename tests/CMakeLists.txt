find_package(doctest REQUIRED)
include(${doctest_DIR}/doctest.cmake)

add_library(wholestep_test_support STATIC support/main.cpp support/scratch.cpp)
target_include_directories(wholestep_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(wholestep_test_support PUBLIC doctest::doctest fmt::fmt)
target_compile_definitions(wholestep_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# wholestep_test(<name> SOURCES ... LIBRARIES ...) builds bin/test_<name> and lists its cases with ctest.
function(wholestep_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${test_SOURCES})
  target_compile_options(test_${name} PRIVATE -O1)
  target_link_libraries(test_${name} PRIVATE wholestep_test_support ${test_LIBRARIES})
  doctest_discover_tests(test_${name} TEST_PREFIX "${name}: " PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 600)
endfunction()

add_subdirectory(frontends/io)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/frontends/cli/CMakeLists.txt)
  add_subdirectory(frontends/cli)
endif()
