wholestep_test(exported SOURCES exported_test.cpp LIBRARIES wholestep_test_numbers wholestep::workflows)
add_dependencies(test_exported run_exported pack_gpu_bundle run_gpu_bundle stand_in_driver stand_in_nvrtc)
target_compile_definitions(test_exported PRIVATE
  EXAMPLE="$<TARGET_FILE:run_exported>" TESTS="$<TARGET_FILE:test_exported>"
  PACKER="$<TARGET_FILE:pack_gpu_bundle>" RUNNER="$<TARGET_FILE:run_gpu_bundle>"
  STAND_INS="$<TARGET_FILE_DIR:stand_in_driver>:$<TARGET_FILE_DIR:stand_in_nvrtc>"
  FORMAT_1="${CMAKE_CURRENT_SOURCE_DIR}/format_1")
