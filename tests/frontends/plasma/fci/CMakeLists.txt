wholestep_test(fci KEEP_KERNELS COST 15 LIBRARIES wholestep_test_numbers wholestep::fci wholestep::io SOURCES
  continuum.cpp convergence_test.cpp field_lines_test.cpp geometry_test.cpp models_test.cpp reference_test.cpp)
