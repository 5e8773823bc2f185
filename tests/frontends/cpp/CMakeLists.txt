wholestep_test(api KEEP_KERNELS LIBRARIES wholestep_test_numbers SOURCES
  api_test.cpp errors_test.cpp helmholtz_test.cpp integrate_test.cpp matmul_test.cpp matrix_function_test.cpp
  multigrid_test.cpp ranks_test.cpp sharing_test.cpp solve_test.cpp staged_test.cpp stencil_test.cpp system_test.cpp
  ops/convolution_test.cpp ops/cosine_transforms_test.cpp ops/einsum_test.cpp ops/elementary_test.cpp ops/lines_test.cpp
  ops/random_keys_test.cpp ops/triangular_test.cpp
  optimise/adam_test.cpp optimise/errors_test.cpp optimise/lbfgs_test.cpp optimise/least_squares_test.cpp)
