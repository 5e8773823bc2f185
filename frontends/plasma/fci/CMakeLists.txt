wholestep_library(fci
  configurations.cpp corrected.cpp drbx.cpp family.cpp field_lines.cpp four_field.cpp geometry.cpp grid.cpp interpolation.cpp
  devices/fitted_surfaces.cpp devices/mesh_table.cpp devices/meshes.cpp devices/portrait.cpp devices/real_space.cpp
  devices/spline.cpp devices/tokamak.cpp devices/vacuum_field.cpp devices/vmec_surfaces.cpp
  electromagnetic.cpp laplacian.cpp operators.cpp parallel.cpp parallel_diffusion.cpp tracing.cpp transport.cpp two_field.cpp)
target_include_directories(wholestep_fci INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(wholestep_fci PUBLIC wholestep::wholestep)
