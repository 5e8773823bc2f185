wholestep_library(passes
  access.cpp clusters.cpp common_subexpressions.cpp contract.cpp dead_code.cpp fuse.cpp hoist.cpp kernel_names.cpp
  layout.cpp memory.cpp overwrite_inputs.cpp pipeline.cpp prune_transforms.cpp simplify.cpp split_complex.cpp
  split_reductions.cpp update_in_place.cpp)
target_link_libraries(wholestep_passes PUBLIC wholestep::ir)
