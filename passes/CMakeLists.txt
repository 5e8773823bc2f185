wholestep_library(passes
  access.cpp batch.cpp batch_control.cpp choose_products.cpp choose_residuals.cpp clusters.cpp common_subexpressions.cpp
  contract.cpp cotangent_sum.cpp count_iterations.cpp dead_code.cpp dependence.cpp expand_derivatives.cpp fuse.cpp
  guards.cpp halos.cpp hoist.cpp integer_range.cpp join_sweeps.cpp kernel_names.cpp layout.cpp linearise.cpp memory.cpp
  min_cut.cpp node_traits.cpp overwrite_inputs.cpp pipeline.cpp prune_transforms.cpp simplify.cpp
  small_stencils.cpp split_complex.cpp split_reductions.cpp tape_contents.cpp tile_stencils.cpp transpose.cpp
  transpose_control.cpp update_in_place.cpp
  shard/box.cpp shard/demands.cpp shard/overlap.cpp shard/partition.cpp shard/patchwork.cpp shard/recipes.cpp
  shard/shard.cpp shard/splits.cpp)
target_link_libraries(wholestep_passes PUBLIC wholestep::ir)
