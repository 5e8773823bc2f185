wholestep_test(bloch KEEP_KERNELS COST 35
  LIBRARIES wholestep_test_numbers wholestep::crystal_io
  SOURCES
    completion_test.cpp
    conformance_test.cpp
    crystal_test.cpp
    descent_test.cpp
    experiment_test.cpp
    inputs.cpp
    instructions_test.cpp
    least_squares_test.cpp
    measured_data_test.cpp
    references.cpp
    scores_test.cpp
    searches_test.cpp
    structure_factors_test.cpp)
