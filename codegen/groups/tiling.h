#pragma once

#include "codegen/groups/group_memory.h"
#include "codegen/routine_builder.h"
#include "ir/plan.h"

namespace wholestep::codegen {

/// How the lanes and workers of a tile cover a group.
struct Tiling {
  Crew crew;
  /// The axis that lanes run along, or -1 if there is one lane.
  int lane_axis = -1;
};

[[nodiscard]] Crew crew_of(const ir::Group& group, const ir::Machine& machine, int lanes, int workers = 1);

/// Lanes go along the last axis that fills most of them, since neighbours there are neighbours in memory, or failing
/// that along the longest. It is -1 if the shape has one element.
[[nodiscard]] int lane_axis_of(const Shape& shape, int lanes);

[[nodiscard]] Tiling tiling_with(const ir::Group& group, const ir::Machine& machine, int lanes, int workers = 1);

/// An elementary function is one long chain of operations, so several vectors of a row go through it side by side.
[[nodiscard]] int chain_lanes(const ir::Machine& machine, int lanes, std::int64_t row);

/// A short body takes two registers' worth at once. That halves the cost of its loop, and interleaves two chains.
[[nodiscard]] int map_lanes(const ir::Group& group, const ir::Machine& machine, const GroupMemory& memory);

/// For loops over a shape on the CPU. Where rows are shorter than a vector, a narrower one that reads them in order is
/// faster than a full one that gathers from several.
[[nodiscard]] Tiling vector_tiling(const ir::Group& group, const ir::Machine& machine, const Shape& shape, int lanes);

/// For a kernel of lines on a GPU, in which each line needs so much scratch memory.
[[nodiscard]] Tiling gpu_line_tiling(const ir::Group& group, const ir::Machine& machine, std::int64_t bytes_per_line);

/// With no more threads than this to a block, each may have all 255 registers.
inline constexpr int gpu_block_threads = 256;
inline constexpr int gpu_warp_threads = 32;

}  // namespace wholestep::codegen
