#include <wholestep/control.h>

#include "frontends/cpp/verdict.h"
#include "ir/rewrite.h"

wholestep::Tensor wholestep::require(const Operand& holds, const Operand& x, std::int32_t number) {
  const CallSite site(holds.where);
  if (holds.tensor.dtype() != DType::boolean || holds.tensor.ndim() != 0)
    detail::reject(holds.where, "require",
                   fmt::format("the condition must be a scalar bool, not {}", to_string(holds.tensor.state()->type)));
  const Tensor value = detail::as(x);
  const Tensor passed = detail::verdict(detail::as(holds), ir::Attempt::requirement, 0, number);
  // The other choice is never taken, and is one that no pass can find equal to x.
  return where(passed, value, passed);
}

namespace wholestep::detail {
namespace {

void expect_whole_state(std::size_t returned, std::size_t state, std::string_view function, Location where) {
  if (returned == state) return;
  reject(where, function, fmt::format("the state goes in with {} tensors but comes out with {}", state, returned));
}

/// The length of the axis along which outputs are stacked.
std::int64_t stack_height(const Operand& steps) {
  if (!steps.literal || !ir::is_integer(steps.tensor.dtype()) || steps.tensor.item<std::int64_t>() < 0) {
    reject(steps.where, "scan",
           "to stack outputs, the number of steps must be a plain integer, not a tensor, and not negative");
  }
  return steps.tensor.item<std::int64_t>();
}

}  // namespace

Leaves apply_regions(ir::Op op, Leaves leading, const Leaves& inputs, const std::vector<Closure>& closures,
                     Location where) {
  Leaves shared = inputs;
  for (const Closure& closure : closures) shared.insert(shared.end(), closure.captured.begin(), closure.captured.end());

  ir::Node node{.op = op};
  std::ptrdiff_t first_captured = std::ssize(inputs);
  for (const Closure& closure : closures) {
    ir::Builder builder;
    ir::Values arguments;
    for (const ir::Type& type : types_of(shared)) arguments.push_back(builder.parameter(type));
    arguments.erase(arguments.begin() + std::ssize(inputs), arguments.begin() + first_captured);
    first_captured += std::ssize(closure.captured);
    ir::Values results = ir::inline_graph(builder, closure.graph, arguments);
    node.regions.push_back(ir::make_region(std::move(builder).finish(std::move(results))));
  }
  leading.insert(leading.end(), shared.begin(), shared.end());
  return apply(std::move(node), leading, where);
}

// The index and the stacks are more state. Dead-code removal takes the index out again if the step ignores it.
Leaves scan(const Operand& steps, const Leaves& state, const Body& body, bool stacks) {
  const Location where = steps.where;
  const std::size_t index = state.size();
  Leaves carried = state;
  carried.push_back(literal(0, DType::int64));
  const Closure step = record(types_of(carried), body, where);
  const std::vector<ir::Type> returned = step.graph.types(step.graph.results);
  if (!stacks || returned.size() < index) expect_whole_state(returned.size(), index, "scan", where);

  const CallSite site(where);
  for (std::size_t i = index; i < returned.size(); ++i) {
    Shape shape = returned[i].shape;
    shape.insert(shape.begin(), stack_height(steps));
    carried.push_back(zeros(shape, returned[i].dtype));
  }
  const auto advance = [&](const Leaves& now) {
    Leaves next = replay(step, {now.begin(), now.begin() + std::ssize(state) + 1});
    next.insert(next.begin() + std::ssize(state), now[index] + 1);
    for (std::size_t i = index + 1; i < next.size(); ++i) {
      next[i] = stack_height(steps) == 0
                    ? now[i]
                    : dynamic_update(now[i], 0, now[index], expand_dims(next[i], 0), Indices::clip);
    }
    return next;
  };
  Leaves last =
      apply_regions(ir::Op::scan, {as_index(steps)}, carried, {record(types_of(carried), advance, where)}, where);
  last.erase(last.begin() + std::ssize(state));
  return last;
}

Leaves while_loop(const Body& condition, const Body& body, const Leaves& state, Location where) {
  const std::vector closures{record(types_of(state), condition, where), record(types_of(state), body, where)};
  expect_whole_state(closures[1].graph.results.size(), state.size(), "while_loop", where);
  return apply_regions(ir::Op::while_loop, {}, state, closures, where);
}

Leaves cond(const Operand& predicate, const Body& if_true, const Body& if_false) {
  const Location where = predicate.where;
  return apply_regions(ir::Op::cond, {as(predicate)}, {}, {record({}, if_true, where), record({}, if_false, where)},
                       where);
}

}  // namespace wholestep::detail
