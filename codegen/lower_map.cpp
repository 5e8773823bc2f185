#include <bit>

#include "codegen/evaluator.h"
#include "codegen/lower_group.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

/// Long enough to repay a tile's set-up, and short enough for threads to share one long axis.
constexpr std::int64_t vectors_per_tile = 256;

class MapLowering {
 public:
  MapLowering(const GroupContext& context, RoutineBuilder& builder, int lane_axis)
      : group_(context.group), memory_(context.memory), b_(builder), lane_axis_(lane_axis), at_(group_.shape.size()) {}

  /// A tile takes one iteration of each outer loop. They are loops all the same, so that they can be split at
  /// boundaries.
  void nest(int axis) {
    if (axis == at_.size()) return lane_axis_ < 0 ? body({}) : vector_loop();
    if (axis == lane_axis_ || group_.shape[axis] == 1) return nest(axis + 1);
    const auto inner = [&](const Index& i) {
      at_[axis] = i;
      nest(axis + 1);
    };
    b_.loop(0, group_.shape[axis], inner, RoutineBuilder::Window{b_.tile(axis), 1});
  }

  /// One element to a lane, whatever the shape.
  void flat() {
    const Strip strip{b_.tile(0) * b_.lanes(), element_count(group_.shape)};
    Index rest = strip.first + b_.lane();
    for (std::size_t axis = at_.size(); axis-- > 1; rest = quotient(b_, rest, group_.shape[axis])) {
      at_[axis] = remainder(b_, rest, group_.shape[axis]);
    }
    if (!at_.empty()) at_[0] = rest;
    body(strip);
  }

 private:
  void vector_loop() {
    const std::int64_t extent = group_.shape[lane_axis_];
    const std::int64_t vectors = ceil_div(extent, b_.lanes());
    const auto inner = [&](const Index& vector) {
      const Strip strip{vector * b_.lanes(), extent};
      at_[lane_axis_] = strip.first + b_.lane();
      body(strip);
    };
    std::optional<RoutineBuilder::Window> window;
    if (vectors > vectors_per_tile) window = {b_.tile(lane_axis_) * vectors_per_tile, vectors_per_tile};
    b_.loop(0, vectors, inner, window);
  }

  void body(const Strip& strip) {
    Evaluator evaluate(b_, group_.graph, [&](RoutineBuilder&, Value value, const Indices& at) -> std::optional<Id> {
      const std::optional<BufferView> input = memory_.input(value);
      return input ? std::optional(input->load(b_, at, strip)) : std::nullopt;
    });
    const Values& results = group_.graph.results;
    if (group_.kind == Group::Kind::update) {
      const Node& update = group_.graph.node(results[0]);
      const int axis = group_.axis;
      Indices to = at_;
      to[axis] = to[axis] + evaluate.window_start(update.operands[1], group_.shape[axis], update.type().shape[axis]);
      return memory_.output(results[0])->store(b_, to, strip, evaluate(update.operands[2], at_));
    }
    // All loads come before any store, since an output may share its buffer with an input.
    std::vector<Id> values;
    for (const Value result : results) values.push_back(evaluate(result, at_));
    for (std::size_t i = 0; i < results.size(); ++i) memory_.output(results[i])->store(b_, at_, strip, values[i]);
  }

  const Group& group_;
  const GroupMemory& memory_;
  RoutineBuilder& b_;
  int lane_axis_;
  Indices at_;
};

int lower_flat(const GroupContext& context) {
  const std::int64_t size = element_count(context.group.shape);
  const auto lanes = std::bit_ceil<std::uint64_t>(std::min<std::int64_t>(size, gpu_block_threads));
  const Crew crew = tiling_with(context.group, context.machine, static_cast<int>(lanes)).crew;
  KernelBuilder kernel(context.module, context.machine, crew, {ceil_div(size, crew.lanes)});
  kernel.routine([&](RoutineBuilder& builder) { MapLowering(context, builder, -1).flat(); });
  return std::move(kernel).finish();
}

}  // namespace

int lower_map(const GroupContext& context) {
  if (context.machine.gpu) return lower_flat(context);
  const Tiling tiling = tiling_with(context.group, context.machine, context.group.lanes(context.machine));
  const int lane_axis = tiling.lane_axis;
  Shape grid = context.group.shape;
  if (lane_axis >= 0) grid[lane_axis] = ceil_div(grid[lane_axis], tiling.crew.lanes * vectors_per_tile);
  KernelBuilder kernel(context.module, context.machine, tiling.crew, grid);
  kernel.routine([&](RoutineBuilder& builder) { MapLowering(context, builder, lane_axis).nest(0); });
  return std::move(kernel).finish();
}

}  // namespace wholestep::codegen
