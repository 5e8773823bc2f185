target_sources(wholestep_api PRIVATE
  banded.cpp block_lu.cpp coarsening.cpp grid_matrix.cpp helmholtz.cpp implicit.cpp krylov.cpp linear_solve.cpp
  multigrid.cpp probe.cpp)
