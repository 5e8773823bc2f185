#include "codegen/groups/groups.h"
#include "codegen/groups/loop_nest.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

class ReduceLowering {
 public:
  /// With lanes on the line, each of `parts` vectors sums its own strips, as if they were one wider vector.
  ReduceLowering(const GroupContext& context, RoutineBuilder& builder, Indices tile, int lane_axis, int parts)
      : group_(context.group),
        memory_(context.memory),
        b_(builder),
        lanes_on_line_(lane_axis == group_.axis),
        parts_(parts),
        at_(std::move(tile)) {
    if (lane_axis >= 0 && !lanes_on_line_) {
      strip_ = {at_[lane_axis] * b_.lanes(), group_.shape[lane_axis]};
      at_[lane_axis] = strip_.first + b_.lane();
    }
  }

  void run() {
    const std::vector<Id> totals = sum_part(0);
    const std::vector<Id> others = parts_ == 2 ? sum_part(1) : std::vector<Id>();
    for (std::size_t i = 0; i < totals.size(); ++i) {
      const Value result = group_.graph.results[i];
      Id total = b_.read(totals[i]);
      if (parts_ == 2) total = b_.compute(combine(result), {total, b_.read(others[i])});
      for (int distance = b_.lanes() / 2; lanes_on_line_ && distance > 0; distance /= 2) {
        total = b_.compute(combine(result), {total, b_.swap_lanes(total, distance)});
      }
      memory_.output(result)->store(b_, at_, strip_, total);
    }
  }

 private:
  [[nodiscard]] Op combine(Value result) const { return group_.graph.node(result).get<Reduce>().combine; }
  Id identity(Value result) { return b_.constant(identity_of(combine(result), group_.graph.type(result).dtype)); }

  /// Returns a variable for each result.
  std::vector<Id> sum_part(int part) {
    std::vector<Id> totals = mapped(group_.graph.results, [&](Value result) { return b_.variable(identity(result)); });
    const std::int64_t extent = group_.shape[group_.axis];
    const std::int64_t strips = lanes_on_line_ ? ceil_div(extent, b_.lanes()) : extent;
    b_.loop(0, ceil_div(strips - part, parts_), [&](const Index& i) { accumulate(i * parts_ + part, totals); });
    return totals;
  }

  void accumulate(const Index& i, const std::vector<Id>& totals) {
    const Strip strip = lanes_on_line_ ? Strip{i * b_.lanes(), group_.shape[group_.axis]} : strip_;
    Indices at = at_;
    at[group_.axis] = lanes_on_line_ ? strip.first + b_.lane() : i;
    Evaluator evaluate = memory_.evaluator(b_, strip);
    const Id active = lanes_on_line_ ? strip.active_lanes(b_) : none;
    for (std::size_t k = 0; k < totals.size(); ++k) {
      const Value result = group_.graph.results[k];
      Id term = evaluate(group_.graph.node(result).operands[0], at);
      if (active != none) {
        term = b_.compute(Op::select, {b_.compute(Op::less, {b_.value(b_.lane()), active}), term, identity(result)});
      }
      b_.assign(totals[k], b_.compute(combine(result), {b_.read(totals[k]), term}));
    }
  }

  const Group& group_;
  const GroupMemory& memory_;
  RoutineBuilder& b_;
  bool lanes_on_line_;
  int parts_;
  /// Of the tile's results.
  Indices at_;
  Strip strip_;
};

Tiling tiling_for(const Group& group, const Machine& machine, const Shape& shape, int lanes) {
  if (!machine.gpu) return vector_tiling(group, machine, shape, lanes);
  const int axis = lane_axis_of(shape, gpu_warp_threads);
  return {crew_of(group, machine, axis < 0 ? 1 : gpu_warp_threads), axis};
}

}  // namespace

// The order of the terms follows from their type and the shape of the whole array. It must depend neither on which
// part of that array a rank has, nor on what is fused with the sum.
Tiles reduce_tiles(const GroupContext& context) {
  const Group& group = context.group;
  const Machine& machine = context.machine;
  const Node& sum = group.graph.node(group.graph.results[0]);
  const Shape& whole = sum.get<Reduce>().whole.empty() ? group.shape : sum.get<Reduce>().whole;
  const int fitting = group.lanes(machine);
  Tiling tiling =
      tiling_for(group, machine, whole, machine.vector_bytes / (sum.type().dtype == DType::float32 ? 4 : 8));
  int parts = 1;
  if (tiling.lane_axis != group.axis) {
    tiling = tiling_for(group, machine, group.shape, fitting);
    if (tiling.lane_axis == group.axis)
      tiling = tiling_for(group, machine, with_extent(group.shape, group.axis, 1), fitting);
  } else if (!machine.gpu && tiling.crew.lanes > fitting) {
    parts = 2;
    tiling.crew = crew_of(group, machine, fitting);
  }
  Shape grid = with_extent(group.shape, group.axis, 1);
  if (tiling.lane_axis >= 0) grid[tiling.lane_axis] = ceil_div(grid[tiling.lane_axis], tiling.crew.lanes);
  const std::int64_t band = group.band_rows / (tiling.lane_axis == 0 ? tiling.crew.lanes : 1);
  return {tiling.crew, grid, [=](RoutineBuilder& builder) {
            for_each_tile(builder, grid, band, [&](const Indices& tile) {
              ReduceLowering(context, builder, tile, tiling.lane_axis, parts).run();
            });
          }};
}

}  // namespace wholestep::codegen
