#pragma once

#include "codegen/routine_builder.h"
#include "ir/plan.h"

namespace wholestep::codegen {

/// How the lanes and workers of a tile cover a group.
struct Tiling {
  Crew crew;
  /// The axis that lanes run along, or -1 if there is one lane.
  int lane_axis = -1;
};

/// Lanes go along the last axis that fills them, since neighbours there are neighbours in memory, or failing that
/// along the longest.
[[nodiscard]] Tiling tiling_with(const ir::Group& group, const ir::Machine& machine, int lanes, int workers = 1);

/// For a kernel of lines on a GPU, in which each line needs so much scratch memory.
[[nodiscard]] Tiling gpu_line_tiling(const ir::Group& group, const ir::Machine& machine, std::int64_t bytes_per_line);

/// With no more threads than this to a block, each may have all 255 registers.
inline constexpr int gpu_block_threads = 256;
inline constexpr int gpu_warp_threads = 32;

}  // namespace wholestep::codegen
