#include "codegen/fft/transform.h"
#include "codegen/groups/evaluator.h"
#include "codegen/groups/line_tile.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

class LinesLowering {
 public:
  LinesLowering(const GroupContext& context, KernelBuilder& kernel, int lane_axis)
      : group_(context.group), kernel_(kernel), tile_(context, kernel, lane_axis) {}

  void run() {
    for (const Stage& stage : group_.stages) {
      if (group_.graph.node(stage.roots[0]).op == Op::planar_fft) {
        transform(stage.roots);
      } else {
        map(stage.roots);
      }
      for (const Value root : stage.roots) tile_.finish(root);
    }
    tile_.prefetch();
  }

 private:
  /// Entry `i` of each of some values.
  std::vector<Id> evaluate(RoutineBuilder& builder, const Values& values, const Index& i) {
    Evaluator evaluator(builder, group_.graph,
                        [&](RoutineBuilder& b, Value value, const Indices& at) { return tile_.read(b, value, at); });
    std::vector<Id> elements;
    for (const Value value : values) elements.push_back(evaluator(value, tile_.at(builder, i)));
    return elements;
  }

  void write(RoutineBuilder& builder, const Values& values, const Index& i, const std::vector<Id>& elements) {
    for (std::size_t k = 0; k < values.size(); ++k) tile_.write(builder, values[k], i, elements[k]);
  }

  void map(const Values& roots) {
    kernel_.routine([&](RoutineBuilder& builder) {
      builder.loop(0, group_.graph.type(roots[0]).shape[group_.axis],
                   [&](const Index& i) { write(builder, roots, i, evaluate(builder, roots, i)); });
    });
  }

  void transform(const Values& results) {
    const Node& node = group_.graph.node(results[0]);
    fft::emit_transform(
        kernel_, node.get<Fft>(), node.type().dtype,
        [&](RoutineBuilder& builder, const Index& i) { return evaluate(builder, node.operands, i); },
        [&](RoutineBuilder& builder, const Index& i, const std::vector<Id>& parts) {
          write(builder, results, i, parts);
        });
  }

  const Group& group_;
  KernelBuilder& kernel_;
  LineTile tile_;
};

int lower_with(const GroupContext& context, ModuleBuilder& module, const Tiling& tiling) {
  Shape grid = context.group.shape;
  if (tiling.lane_axis >= 0) grid[tiling.lane_axis] = ceil_div(grid[tiling.lane_axis], tiling.crew.lanes);
  KernelBuilder kernel(module, context.machine, tiling.crew, grid);
  LinesLowering(context, kernel, tiling.lane_axis).run();
  return std::move(kernel).finish();
}

}  // namespace

int lower_lines(const GroupContext& context) {
  const auto& [module, machine, group, memory] = context;
  if (!machine.gpu) return lower_with(context, module, tiling_with(group, machine, group.lanes(machine)));
  // How many lines fit in shared memory shows only once a kernel has been built.
  ModuleBuilder trial;
  lower_with(context, trial, tiling_with(group, machine, 1));
  return lower_with(context, module,
                    gpu_line_tiling(group, machine, std::move(trial).finish().kernels[0].scratch_bytes));
}

}  // namespace wholestep::codegen
