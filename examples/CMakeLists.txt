add_executable(kuramoto_sivashinsky kuramoto_sivashinsky.cpp)
target_link_libraries(kuramoto_sivashinsky PRIVATE wholestep::wholestep)

add_executable(nine_field nine_field.cpp)
target_include_directories(nine_field PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(nine_field PRIVATE wholestep::plasma)

add_executable(run_exported run_exported.cpp)
target_link_libraries(run_exported PRIVATE wholestep::exported)
