add_executable(kuramoto_sivashinsky kuramoto_sivashinsky.cpp)
target_link_libraries(kuramoto_sivashinsky PRIVATE wholestep::wholestep)

add_executable(run_exported run_exported.cpp)
target_link_libraries(run_exported PRIVATE wholestep::exported)
