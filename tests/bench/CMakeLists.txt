wholestep_test(gpu_report SOURCES gpu_report_test.cpp LIBRARIES wholestep_test_numbers gpu_cases)
add_dependencies(test_gpu_report gpu_probe stand_in_driver stand_in_nvrtc)
target_compile_definitions(test_gpu_report PRIVATE BENCH="${PROJECT_SOURCE_DIR}/bench" BUILD="${PROJECT_BINARY_DIR}"
  DRIVER="$<TARGET_FILE_DIR:stand_in_driver>" NVRTC="$<TARGET_FILE_DIR:stand_in_nvrtc>")
