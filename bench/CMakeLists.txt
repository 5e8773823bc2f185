add_executable(gradient_timer drbx/gradient_timer.cpp)
target_include_directories(gradient_timer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gradient_timer PRIVATE wholestep::plasma wholestep::io)

add_custom_target(benchmarks DEPENDS gradient_timer)

add_subdirectory(gpu_bundle)
