find_package(doctest REQUIRED)
include(${doctest_DIR}/doctest.cmake)

add_library(wholestep_test_support STATIC support/main.cpp support/scratch.cpp)
target_include_directories(wholestep_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(wholestep_test_support PUBLIC doctest::doctest fmt::fmt)
target_compile_definitions(wholestep_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

if(NOT WHOLESTEP_SANITIZER)
  set(test_optimisation -O1)
endif()

# An executable, since its flags must be those of the tests.
add_executable(wholestep_test_headers)
wholestep_headers(wholestep_test_headers doctest/doctest.h)
target_compile_options(wholestep_test_headers PRIVATE ${test_optimisation})
target_link_libraries(wholestep_test_headers PRIVATE wholestep_test_support)

# wholestep_test(<name> SOURCES ... LIBRARIES ...) builds bin/test_<name> and lists its cases with ctest.
function(wholestep_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${test_SOURCES})
  target_compile_options(test_${name} PRIVATE ${test_optimisation})
  target_precompile_headers(test_${name} REUSE_FROM wholestep_test_headers)
  target_link_libraries(test_${name} PRIVATE wholestep_test_support ${test_LIBRARIES})
  doctest_discover_tests(test_${name} TEST_PREFIX ${name}/ PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 600)
endfunction()

add_library(wholestep_test_back_end OBJECT support/back_end.cpp)
target_link_libraries(wholestep_test_back_end PRIVATE wholestep_test_support wholestep::wholestep)
add_library(wholestep_test_numbers STATIC
  support/numbers.cpp support/graphs.cpp codegen/random_model.cpp derivatives/checks.cpp)
target_link_libraries(wholestep_test_numbers PUBLIC wholestep_test_support wholestep::wholestep)
target_sources(wholestep_test_numbers INTERFACE $<TARGET_OBJECTS:wholestep_test_back_end>)

wholestep_test(ir LIBRARIES wholestep_test_numbers SOURCES ir/graph_test.cpp ir/interpreter_test.cpp)
wholestep_test(passes LIBRARIES wholestep_test_numbers SOURCES
  passes/graph_passes_test.cpp passes/plan_test.cpp passes/tiling_test.cpp)
wholestep_test(shard LIBRARIES wholestep_test_numbers SOURCES
  support/thread_ranks.cpp passes/shard/partition_test.cpp passes/shard/shard_test.cpp frontends/cpp/ranks_test.cpp)
wholestep_test(codegen LIBRARIES wholestep_test_numbers SOURCES
  codegen/arithmetic_test.cpp codegen/bounds_checks_test.cpp codegen/code_size_test.cpp codegen/fft_test.cpp
  codegen/random_graphs_test.cpp)
wholestep_test(derivatives LIBRARIES wholestep_test_numbers SOURCES
  derivatives/api_test.cpp derivatives/budget_test.cpp derivatives/control_test.cpp
  derivatives/kinks_test.cpp derivatives/ops_test.cpp derivatives/random_graphs_test.cpp)
wholestep_test(runtime LIBRARIES wholestep_test_numbers SOURCES
  runtime/allocation_test.cpp runtime/cache_test.cpp runtime/governor_test.cpp runtime/openblas_test.cpp
  runtime/process_test.cpp runtime/reversal_test.cpp runtime/team_test.cpp)
wholestep_test(api LIBRARIES wholestep_test_numbers SOURCES frontends/cpp/api_test.cpp frontends/cpp/errors_test.cpp)
wholestep_test(linalg LIBRARIES wholestep_test_numbers SOURCES
  frontends/cpp/matmul_test.cpp frontends/cpp/matrix_function_test.cpp)
wholestep_test(solve LIBRARIES wholestep_test_numbers SOURCES
  frontends/cpp/helmholtz_test.cpp frontends/cpp/integrate_test.cpp frontends/cpp/multigrid_test.cpp
  frontends/cpp/solve_test.cpp frontends/cpp/stencil_test.cpp)
wholestep_test(plasma LIBRARIES wholestep_test_numbers wholestep::plasma wholestep::io SOURCES
  frontends/plasma/hasegawa_wakatani_test.cpp frontends/plasma/lanes_test.cpp frontends/plasma/nine_field_test.cpp)

wholestep_test(examples SOURCES examples/kuramoto_sivashinsky_test.cpp examples/nine_field_test.cpp)
target_compile_definitions(test_examples PRIVATE
  EXAMPLE="$<TARGET_FILE:kuramoto_sivashinsky>" NINE_FIELD_EXAMPLE="$<TARGET_FILE:nine_field>")
add_dependencies(test_examples kuramoto_sivashinsky nine_field)

wholestep_test(solver LIBRARIES wholestep_test_numbers wholestep::bloch SOURCES frontends/bloch/solver_test.cpp)
add_subdirectory(frontends/bloch)
add_subdirectory(frontends/plasma/fci)

add_subdirectory(frontends/io)
add_subdirectory(frontends/cli)

wholestep_test(optimise LIBRARIES wholestep_test_numbers SOURCES
  frontends/cpp/optimise_adam_test.cpp frontends/cpp/optimise_errors_test.cpp frontends/cpp/optimise_lbfgs_test.cpp
  frontends/cpp/optimise_least_squares_test.cpp)

add_subdirectory(cuda)
add_subdirectory(frontends/exported)
add_subdirectory(fuzz)
add_subdirectory(install)
