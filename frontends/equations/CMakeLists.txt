wholestep_library(equations
  analysis.cpp complex.cpp constraints.cpp field_lines.cpp fluxes.cpp grid_instant.cpp grid_space.cpp instant.cpp line.cpp
  lowering.cpp problem.cpp spectral.cpp system.cpp terms.cpp)
target_include_directories(wholestep_equations INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(wholestep_equations PUBLIC wholestep::wholestep wholestep::fci)
