find_package(nlohmann_json REQUIRED)

wholestep_test(backends KEEP_KERNELS
  SOURCES conformance_test.cpp decks_test.cpp scrape_off_layer_test.cpp
  LIBRARIES wholestep_test_numbers wholestep::workflows wholestep::sol wholestep::io nlohmann_json::nlohmann_json)
target_compile_definitions(test_backends PRIVATE WHOLESTEP_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
