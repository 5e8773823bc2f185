wholestep_library(plasma
  diffusion.cpp diffusion_propagator.cpp drift_waves.cpp fluid.cpp nine_field.cpp nine_field_grid.cpp vorticity.cpp)
target_include_directories(wholestep_plasma INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(wholestep_plasma PUBLIC wholestep::wholestep)
add_subdirectory(fci)
add_subdirectory(sol)
