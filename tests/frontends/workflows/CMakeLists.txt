find_package(nlohmann_json REQUIRED)

wholestep_test(workflows KEEP_KERNELS
  SOURCES error_bars_test.cpp library_test.cpp own_system_test.cpp shipped_decks_test.cpp stepper_test.cpp
          time_series_test.cpp
  LIBRARIES wholestep::workflows nlohmann_json::nlohmann_json)
target_compile_definitions(test_workflows PRIVATE WHOLESTEP_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
