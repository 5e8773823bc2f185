add_executable(gradient_timer drbx/gradient_timer.cpp)
target_include_directories(gradient_timer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gradient_timer PRIVATE wholestep::plasma wholestep::io)

add_executable(fci_gradient_timer drbx/fci_gradient_timer.cpp)
target_include_directories(fci_gradient_timer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fci_gradient_timer PRIVATE wholestep::fci wholestep::io)

add_executable(deck_timer drbx/deck_timer.cpp)
target_include_directories(deck_timer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(deck_timer PRIVATE wholestep::cli)

add_custom_target(benchmarks DEPENDS deck_timer fci_gradient_timer gradient_timer)

add_subdirectory(gpu_bundle)
