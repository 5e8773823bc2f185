#include <map>

#include "codegen/groups/evaluator.h"
#include "codegen/groups/groups.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

/// Of a tile, whose columns are lanes and whose rows are workers.
constexpr int side = 16;
static_assert(side * side == gpu_block_threads);

class GpuProductLowering {
 public:
  explicit GpuProductLowering(const GroupContext& context)
      : machine_(context.machine),
        group_(context.group),
        memory_(context.memory),
        row_axis_(static_cast<int>(group_.shape.size()) - 2),
        kernel_(context.module, machine_, crew_of(group_, machine_, side, side),
                joined(first(group_.shape, row_axis_),
                       Shape{ceil_div(group_.shape[row_axis_], side), ceil_div(group_.shape.back(), side)})) {}

  int run() && {
    for (const Stage& stage : group_.stages) {
      if (group_.graph.node(stage.roots[0]).op == Op::matmul) multiply(stage.roots[0]);
    }
    kernel_.routine([&](RoutineBuilder& b) { down(b, [&](const Index& row) { finish(b, row); }); });
    return std::move(kernel_).finish();
  }

 private:
  void down(RoutineBuilder& b, const RoutineBuilder::Body& body) const {
    b.loop(0, group_.shape[row_axis_], body, RoutineBuilder::Window{b.tile(row_axis_) * side, side});
  }

  [[nodiscard]] Index in_tile(RoutineBuilder& b, const Index& row) const { return row - b.tile(row_axis_) * side; }
  [[nodiscard]] Strip columns(RoutineBuilder& b) const { return {b.tile(row_axis_ + 1) * side, group_.shape.back()}; }

  [[nodiscard]] Indices element(RoutineBuilder& b, const Index& row, const Strip& strip) const {
    Indices at;
    for (int axis = 0; axis < row_axis_; ++axis) at.push_back(b.tile(axis));
    return joined(at, Indices{row, strip.first + b.lane()});
  }

  void multiply(Value product) {
    const Node& node = group_.graph.node(product);
    const DType dtype = node.type().dtype;
    const std::int64_t depth = group_.graph.type(node.operands[0]).shape.back();
    // An odd pitch puts the rows that one warp reads in different banks.
    const std::int64_t pitch = round_up(depth, side) + 1;
    const Storage left = kernel_.scratch(dtype, pitch);
    const Storage right = kernel_.scratch(dtype, depth);
    const Storage sums = products_[product] = kernel_.scratch(dtype, side);
    kernel_.routine([&](RoutineBuilder& b) {
      const auto fetch = [&](int factor, const Index& row, const Strip& strip) {
        return memory_.evaluator(b, strip)(node.operands[factor], element(b, row, strip));
      };
      down(b, [&](const Index& row) {
        b.loop(0, ceil_div(depth, side), [&](const Index& i) {
          b.store(left, in_tile(b, row) * pitch + in_scratch(b, i), fetch(0, row, {i * side, depth}));
        });
      });
      b.loop(0, depth, [&](const Index& k) { b.store(right, in_scratch(b, k), fetch(1, k, columns(b))); });
    });
    kernel_.routine([&](RoutineBuilder& b) {
      down(b, [&](const Index& row) {
        const Id sum = b.variable(b.constant(0, dtype));
        b.loop(0, depth, [&](const Index& k) {
          const Id x = b.load(left, in_tile(b, row) * pitch + k);
          b.assign(sum, multiply_add(b, machine_, x, b.load(right, in_scratch(b, k)), b.read(sum)));
        });
        b.store(sums, in_scratch(b, in_tile(b, row)), b.read(sum));
      });
    });
  }

  void finish(RoutineBuilder& b, const Index& row) const {
    const Strip strip = columns(b);
    const auto load = [&](RoutineBuilder& inner, Value x, const Indices& at) -> std::optional<Id> {
      if (products_.contains(x)) return inner.load(products_.at(x), in_scratch(inner, in_tile(inner, row)));
      return memory_.load(inner, x, at, strip);
    };
    memory_.store_results(b, {b, group_.graph, load}, element(b, row, strip), strip);
  }

  const Machine& machine_;
  const Group& group_;
  const GroupMemory& memory_;
  int row_axis_;
  KernelBuilder kernel_;
  std::map<Value, Storage> products_;
};

}  // namespace

int lower_gpu_product(const GroupContext& context) { return GpuProductLowering(context).run(); }

}  // namespace wholestep::codegen
