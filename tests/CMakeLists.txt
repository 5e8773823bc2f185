find_package(doctest REQUIRED)
include(${doctest_DIR}/doctest.cmake)

add_library(wholestep_test_support STATIC support/main.cpp support/scratch.cpp)
target_include_directories(wholestep_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(wholestep_test_support PUBLIC doctest::doctest fmt::fmt)
target_compile_definitions(wholestep_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# The tests leave the computing to the libraries and to generated code, and optimising them would double their build.
if(NOT WHOLESTEP_SANITIZER)
  set(test_optimisation -O0)
endif()

# An executable, since its flags must be those of the tests.
add_executable(wholestep_test_headers)
wholestep_headers(wholestep_test_headers doctest/doctest.h)
target_compile_options(wholestep_test_headers PRIVATE ${test_optimisation})
target_link_libraries(wholestep_test_headers PRIVATE wholestep_test_support)

# wholestep_test_label(<variable> <folder> <targets>...) gives the label of the tests in a folder, which is its path
# under tests/. For each name on that path, the target tests_<name> then builds those targets too.
function(wholestep_test_label variable folder)
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  file(RELATIVE_PATH label ${PROJECT_SOURCE_DIR}/tests ${folder})
  string(REGEX REPLACE "/$" "" label ${label})
  string(REPLACE / ";" names ${label})
  foreach(name IN LISTS names)
    if(NOT TARGET tests_${name})
      add_custom_target(tests_${name})
    endif()
    add_dependencies(tests_${name} ${ARGN})
  endforeach()
  set(${variable} ${label} PARENT_SCOPE)
endfunction()

# wholestep_test(<name> [KEEP_KERNELS] [COST <seconds>] SOURCES ... LIBRARIES ...) builds bin/test_<name>, and lists its
# cases with ctest under the label of the folder of its first *_test.cpp.
#
# With KEEP_KERNELS the cases share one kernel cache, which outlasts the run; one that looks at the cache then needs a
# FreshCache. COST is the time of the longest case, so that ctest does not leave it until last.
function(wholestep_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test KEEP_KERNELS COST "SOURCES;LIBRARIES")
  add_executable(test_${name} ${test_SOURCES})
  target_compile_options(test_${name} PRIVATE ${test_optimisation})
  target_precompile_headers(test_${name} REUSE_FROM wholestep_test_headers)
  target_link_libraries(test_${name} PRIVATE wholestep_test_support ${test_LIBRARIES})
  wholestep_unity(test_${name})

  string(REGEX MATCH "[^;]*_test\\.cpp" first "${test_SOURCES}")
  wholestep_test_label(label ${first}/.. test_${name})
  set(properties LABELS ${label} SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 600)
  if(test_KEEP_KERNELS)
    set(cache WHOLESTEP_TEST_CACHE=${PROJECT_BINARY_DIR}/kernels/${name})
    set_target_properties(test_${name} PROPERTIES KERNEL_CACHE ${cache})
    list(APPEND properties ENVIRONMENT ${cache})
  endif()
  if(test_COST)
    list(APPEND properties COST ${test_COST})
  endif()
  doctest_discover_tests(test_${name} TEST_PREFIX ${name}/ PROPERTIES ${properties})
endfunction()

add_library(wholestep_test_back_end OBJECT support/back_end.cpp)
target_link_libraries(wholestep_test_back_end PRIVATE wholestep_test_support wholestep::wholestep)
wholestep_library(test_numbers
  support/graphs.cpp support/numbers.cpp support/thread_ranks.cpp codegen/random_model.cpp derivatives/checks.cpp)
set_source_files_properties(codegen/random_model.cpp derivatives/checks.cpp PROPERTIES UNITY_GROUP support)
target_link_libraries(wholestep_test_numbers PUBLIC wholestep_test_support wholestep::wholestep)
target_sources(wholestep_test_numbers INTERFACE $<TARGET_OBJECTS:wholestep_test_back_end>)

wholestep_test(ir LIBRARIES wholestep_test_numbers SOURCES ir/graph_test.cpp ir/interpreter_test.cpp ir/parallel_test.cpp)
wholestep_test(passes COST 20 LIBRARIES wholestep_test_numbers SOURCES
  passes/bands_test.cpp passes/graph_passes_test.cpp passes/lowering_test.cpp passes/plan_test.cpp
  passes/tiling_test.cpp passes/shard/partition_test.cpp passes/shard/shard_test.cpp)
wholestep_test(codegen COST 35 LIBRARIES wholestep_test_numbers SOURCES
  codegen/arithmetic_test.cpp codegen/bounds_checks_test.cpp codegen/code_size_test.cpp codegen/fft_test.cpp
  codegen/random_graphs_test.cpp)
wholestep_test(derivatives KEEP_KERNELS COST 20 LIBRARIES wholestep_test_numbers SOURCES
  derivatives/api_test.cpp derivatives/budget_test.cpp derivatives/control_test.cpp
  derivatives/kinks_test.cpp derivatives/ops_test.cpp derivatives/random_graphs_test.cpp)
wholestep_test(runtime LIBRARIES wholestep_test_numbers SOURCES
  runtime/allocation_test.cpp runtime/cache_test.cpp runtime/openblas_test.cpp runtime/process_test.cpp
  runtime/reversal_test.cpp runtime/team_test.cpp)
wholestep_test(examples SOURCES examples/kuramoto_sivashinsky_test.cpp examples/nine_field_test.cpp)
target_compile_definitions(test_examples PRIVATE
  EXAMPLE="$<TARGET_FILE:kuramoto_sivashinsky>" NINE_FIELD_EXAMPLE="$<TARGET_FILE:nine_field>")
add_dependencies(test_examples kuramoto_sivashinsky nine_field)

add_subdirectory(frontends/cpp)
add_subdirectory(frontends/plasma)
if(WHOLESTEP_PYTHON)
  add_subdirectory(frontends/python)
endif()
wholestep_test(solver KEEP_KERNELS LIBRARIES wholestep_test_numbers wholestep::bloch
  SOURCES frontends/bloch/solver_test.cpp)
add_subdirectory(frontends/bloch)
add_subdirectory(frontends/io)
add_subdirectory(frontends/workflows)
add_subdirectory(frontends/backends)
add_subdirectory(frontends/cli)
add_subdirectory(cuda)
add_subdirectory(frontends/exported)
add_subdirectory(bench)
add_subdirectory(docs)
add_subdirectory(fuzz)
add_subdirectory(install)
