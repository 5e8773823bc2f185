add_executable(kuramoto_sivashinsky kuramoto_sivashinsky.cpp)
target_link_libraries(kuramoto_sivashinsky PRIVATE wholestep::wholestep)

add_executable(nine_field nine_field.cpp)
target_link_libraries(nine_field PRIVATE wholestep::plasma)

add_executable(run_exported run_exported.cpp)
target_link_libraries(run_exported PRIVATE wholestep::exported)

add_executable(gray_scott gray_scott.cpp)
target_link_libraries(gray_scott PRIVATE wholestep::workflows)

add_executable(library_calls library_calls.cpp)
target_link_libraries(library_calls PRIVATE wholestep::workflows)
