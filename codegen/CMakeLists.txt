wholestep_library(codegen
  bounds_checks.cpp evaluator.cpp group_memory.cpp index_arithmetic.cpp kernel_builder.cpp kernel_ir.cpp lane_runs.cpp
  library_call.cpp line_tile.cpp loop_nest.cpp lower.cpp lower_lines.cpp lower_map.cpp lower_product.cpp
  lower_reduce.cpp lower_sweep.cpp lower_wavefront.cpp prefetches.cpp routine_builder.cpp tiling.cpp
  fft/algebra.cpp fft/butterfly.cpp fft/dft.cpp fft/radices.cpp fft/storage.cpp fft/transform.cpp)
target_link_libraries(wholestep_codegen PUBLIC wholestep::ir)

add_subdirectory(cuda)
add_subdirectory(llvm)
