#include <algorithm>
#include <map>
#include <set>

#include "codegen/groups/groups.h"
#include "codegen/groups/loop_nest.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

bool has_unbroken_rows(const Buffer& buffer) {
  const Shape& shape = buffer.type.shape;
  return buffer.layout.block == 0 && after(buffer.layout.strides(shape), 1) == after(strides_of(shape), 1);
}

/// The latest rows of a value, in scratch memory.
class Ring {
 public:
  Ring(KernelBuilder& kernel, const Type& type, std::int64_t rows)
      : rows_(rows), view_(make_view(kernel, {type.dtype, with_extent(type.shape, 0, rows)})) {}

  [[nodiscard]] const Buffer& buffer() const { return view_.buffer(); }

  Id load(RoutineBuilder& builder, const Indices& at, const Strip& strip) const {
    return view_.load(builder, place(builder, at), strip);
  }
  void store(RoutineBuilder& builder, const Indices& at, const Strip& strip, Id value) const {
    view_.store(builder, place(builder, at), strip, value);
  }

 private:
  static BufferView make_view(KernelBuilder& kernel, const Type& type) {
    const Buffer buffer{.type = type, .layout = {.staggered = true}};
    return {buffer, kernel.scratch(type.dtype, ceil_div(buffer.layout.elements(type.shape), kernel.lanes()))};
  }

  Indices place(RoutineBuilder& builder, Indices at) const {
    at[0] = remainder(builder, at[0], rows_);
    return at;
  }

  std::int64_t rows_;
  BufferView view_;
};

class WavefrontLowering {
 public:
  explicit WavefrontLowering(const GroupContext& context)
      : group_(context.group),
        memory_(context.memory),
        crew_(vector_tiling(group_, context.machine, with_extent(group_.shape, 0, 1),
                            map_lanes(group_, context.machine, memory_))
                  .crew),
        kernel_(context.module, context.machine, crew_, {group_.shape[0]}) {}

  int run() && {
    // An elementary function is a long chain of operations. In a loop of its own, the processor overlaps several.
    const auto is_plain = [&](Value root) { return !is_elementary_function(group_.graph.node(root).op); };
    for (const Stage& stage : group_.stages) {
      const Values& roots = stage.roots;
      const RowSchedule& schedule = stage.schedule;
      const auto count = std::ssize(roots);
      const auto plain =
          schedule.kept.empty() ? count : std::find_if(roots.rbegin(), roots.rend(), is_plain).base() - roots.begin();
      const auto rows = [&](Value root) { return schedule.kept[std::ranges::find(roots, root) - roots.begin()]; };
      for (const Values& some : {first(roots, plain), after(roots, plain)}) {
        std::map<Value, Ring> own;
        for (const Value root : schedule.kept.empty() ? Values() : some)
          own.try_emplace(root, kernel_, group_.graph.type(root), rows(root));
        if (!some.empty()) add_stage({some, schedule}, std::move(own));
      }
    }
    return std::move(kernel_).finish();
  }

 private:
  void add_stage(const Stage& stage, std::map<Value, Ring> own) {
    Shape row = with_extent(group_.graph.type(stage.roots[0]).shape, 0, 1);
    Crew crew = crew_;
    if (is_pointwise_chain(stage.roots, own)) {
      row = with_extent(Shape(row.size(), 1), static_cast<int>(row.size()) - 1, element_count(row));
      crew.lanes = chain_lanes(kernel_.machine(), group_.lanes(kernel_.machine()), row.back());
    }
    const LoopNest nest(crew, row);
    kernel_.routine(
        crew, [&](RoutineBuilder& builder) { compute_row(builder, stage, nest, own); }, stage.schedule.warm_up);
    rings_.merge(own);
  }

  /// Whether these are elementary functions of what lies at the same place in other arrays, so that each row may be
  /// taken as one line, however short its last axis is.
  [[nodiscard]] bool is_pointwise_chain(const Values& roots, const std::map<Value, Ring>& own) const {
    const Graph& graph = group_.graph;
    const Shape& shape = graph.type(roots[0]).shape;
    const auto fits = [&](Value root) {
      return is_elementary_function(graph.node(root).op) && own.contains(root) &&
             has_unbroken_rows(own.at(root).buffer());
    };
    if (shape.back() == 1 || !std::ranges::all_of(roots, fits)) return false;
    for (std::set<Value> left(roots.begin(), roots.end()); !left.empty();) {
      const Value value = left.extract(std::prev(left.end())).value();
      const Node& node = graph.node(value);
      if (node.type().size() == 1) continue;
      if (node.type().shape != shape) return false;
      const std::optional<BufferView> input = memory_.input(value);
      if (input || rings_.contains(value)) {
        if (!has_unbroken_rows(input ? input->buffer() : rings_.at(value).buffer())) return false;
      } else if (family(node.op) == Family::elementwise) {
        left.insert(node.operands.begin(), node.operands.end());
      } else {
        return false;
      }
    }
    return true;
  }

  void compute_row(RoutineBuilder& builder, const Stage& stage, const LoopNest& nest,
                   const std::map<Value, Ring>& own) const {
    const auto& [lead, warm_up, kept, wraps] = stage.schedule;
    const Shape& shape = group_.graph.type(stage.roots[0]).shape;
    const Index wanted = wraps ? remainder(builder, builder.tile(0) + floor_mod(lead - warm_up, shape[0]), shape[0])
                               : builder.tile(0) + (lead - warm_up);
    const auto one_row = [&](const Index& row) {
      nest.emit(builder, [&](Indices at, const Strip& strip) {
        at[0] = row;
        compute_elements(builder, own.empty() ? group_.graph.results : stage.roots, own, at, strip);
      });
    };
    builder.loop(0, shape[0], one_row, RoutineBuilder::Window{wanted, 1});
  }

  // The last stage has no rings of its own. All loads come before any store, since an output may share its buffer with
  // an input.
  void compute_elements(RoutineBuilder& builder, const Values& roots, const std::map<Value, Ring>& own,
                        const Indices& at, const Strip& strip) const {
    Evaluator evaluate(builder, group_.graph, [&](RoutineBuilder&, Value value, const Indices& where) {
      if (rings_.contains(value)) return std::optional(rings_.at(value).load(builder, where, strip));
      return memory_.load(builder, value, where, strip);
    });
    const std::vector<Id> values = mapped(roots, [&](Value root) { return evaluate(root, at); });
    for (std::size_t i = 0; i < roots.size(); ++i) {
      if (own.empty()) {
        memory_.output(roots[i])->store(builder, at, strip, values[i]);
      } else {
        own.at(roots[i]).store(builder, at, strip, values[i]);
      }
    }
  }

  const Group& group_;
  const GroupMemory& memory_;
  Crew crew_;
  KernelBuilder kernel_;
  /// Of the stages so far.
  std::map<Value, Ring> rings_;
};

}  // namespace

int lower_wavefront(const GroupContext& context) { return WavefrontLowering(context).run(); }

}  // namespace wholestep::codegen
