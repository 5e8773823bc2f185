find_package(nlohmann_json 3.11 REQUIRED)

add_executable(gpu_probe decks.cpp probe.cpp ../gpu_bundle/measure.cpp)
target_link_libraries(gpu_probe PRIVATE gpu_cases nlohmann_json::nlohmann_json)
