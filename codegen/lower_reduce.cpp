#include "codegen/lower_group.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

class ReduceLowering {
 public:
  ReduceLowering(const GroupContext& context, RoutineBuilder& builder, int lane_axis)
      : group_(context.group), memory_(context.memory), b_(builder), lanes_on_line_(lane_axis == group_.axis) {
    for (int axis = 0; axis < group_.shape.size(); ++axis) at_.push_back(b_.tile(axis));
    if (lane_axis >= 0 && !lanes_on_line_) {
      strip_ = {at_[lane_axis] * b_.lanes(), group_.shape[lane_axis]};
      at_[lane_axis] = strip_.first + b_.lane();
    }
  }

  void run() {
    for (const Value result : group_.graph.results) totals_.push_back(b_.variable(identity(result)));
    const std::int64_t extent = group_.shape[group_.axis];
    b_.loop(0, lanes_on_line_ ? ceil_div(extent, b_.lanes()) : extent, [&](const Index& i) { accumulate(i); });
    for (std::size_t i = 0; i < totals_.size(); ++i) {
      const Value result = group_.graph.results[i];
      Id total = b_.read(totals_[i]);
      for (int distance = b_.lanes() / 2; lanes_on_line_ && distance > 0; distance /= 2) {
        total = b_.compute(combine(result), {total, b_.swap_lanes(total, distance)});
      }
      memory_.output(result)->store(b_, at_, strip_, total);
    }
  }

 private:
  [[nodiscard]] Op combine(Value result) const { return group_.graph.node(result).get<Reduce>().combine; }
  Id identity(Value result) { return b_.constant(identity_of(combine(result), group_.graph.type(result).dtype)); }

  void accumulate(const Index& i) {
    const Strip strip = lanes_on_line_ ? Strip{i * b_.lanes(), group_.shape[group_.axis]} : strip_;
    Indices at = at_;
    at[group_.axis] = lanes_on_line_ ? strip.first + b_.lane() : i;
    Evaluator evaluate = memory_.evaluator(b_, strip);
    const Id active = lanes_on_line_ ? strip.active_lanes(b_) : none;
    for (std::size_t k = 0; k < totals_.size(); ++k) {
      const Value result = group_.graph.results[k];
      Id term = evaluate(group_.graph.node(result).operands[0], at);
      if (active != none) {
        term = b_.compute(Op::select, {b_.compute(Op::less, {b_.value(b_.lane()), active}), term, identity(result)});
      }
      b_.assign(totals_[k], b_.compute(combine(result), {b_.read(totals_[k]), term}));
    }
  }

  const Group& group_;
  const GroupMemory& memory_;
  RoutineBuilder& b_;
  bool lanes_on_line_;
  /// Of the tile's results.
  Indices at_;
  Strip strip_;
  std::vector<Id> totals_;
};

}  // namespace

int lower_reduce(const GroupContext& context) {
  const Group& group = context.group;
  const Tiling tiling = context.machine.gpu ? tiling_with(group, context.machine, gpu_warp_threads)
                                            : vector_tiling(group, context.machine, group.shape);
  Shape grid = with_extent(group.shape, group.axis, 1);
  if (tiling.lane_axis >= 0) grid[tiling.lane_axis] = ceil_div(grid[tiling.lane_axis], tiling.crew.lanes);
  KernelBuilder kernel(context.module, context.machine, tiling.crew, grid);
  kernel.routine([&](RoutineBuilder& builder) { ReduceLowering(context, builder, tiling.lane_axis).run(); });
  return std::move(kernel).finish();
}

}  // namespace wholestep::codegen
