
#include "ir/check.h"
#include "ir/interpreter.h"
#include "ir/outcome.h"
#include "ir/rules.h"

namespace wholestep::ir {
namespace {

/// Checks that each region takes the node's operands, and returns their types.
Types region_inputs(const Node& node, const Types& operands, std::size_t region_count) {
  if (node.regions.size() != region_count || operands.size() < node.first_region_operand()) {
    reject(node, "has the wrong number of regions or operands");
  }
  Types inputs(operands.begin() + node.first_region_operand(), operands.end());
  for (const Region& region : node.regions) {
    if (region->types(region->parameters) != inputs) reject(node, "a region does not take the node's operands");
  }
  return inputs;
}

Types result_types(const Region& region) { return region->types(region->results); }

void expect_predicate(const Node& node, const Types& types) {
  if (types != Types{{DType::boolean, {}}}) {
    reject(node, "the condition must be a scalar bool, not {}", types.empty() ? "nothing" : to_string(types[0]));
  }
}

Types loop_state(const Node& node, const Types& inputs) {
  Types state = result_types(node.regions.back());
  if (state.size() > inputs.size()) reject(node, "the body returns more than it takes");
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (state[i] != inputs[i]) {
      reject(node, "tensor {} of the state goes in as {} but comes out as {}; the two must match", i + 1,
             to_string(inputs[i]), to_string(state[i]));
    }
  }
  return state;
}

/// Applies a loop's body for as long as `goes_on` of the body's inputs is true.
template <class GoesOn>
std::vector<Array> iterate(const Node& node, const Inputs& operands, GoesOn goes_on) {
  Inputs inputs(operands.begin() + node.first_region_operand(), operands.end());
  std::vector<Array> state;
  state.reserve(node.state_size());
  for (int i = 0; i < node.state_size(); ++i) state.push_back(*inputs[i]);
  for (std::int64_t step = 0; goes_on(inputs); ++step) {
    as_step(step, [&] { state = interpret(*node.regions.back(), inputs); });
    for (std::size_t i = 0; i < state.size(); ++i) inputs[i] = &state[i];
  }
  return state;
}

Types infer_scan(const Node& node, const Types& operands) {
  const Types inputs = region_inputs(node, operands, 1);
  expect_index(node, operands[0], "the number of steps");
  return loop_state(node, inputs);
}

// A negative count is no steps.
std::vector<Array> evaluate_scan(const Node& node, const Inputs& operands) {
  const auto count = operands[0]->item<std::int64_t>();
  return iterate(node, operands, [count, done = std::int64_t{0}](const Inputs&) mutable { return done++ < count; });
}

Types infer_while(const Node& node, const Types& operands) {
  const Types inputs = region_inputs(node, operands, 2);
  expect_predicate(node, result_types(node.regions[0]));
  return loop_state(node, inputs);
}

std::vector<Array> evaluate_while(const Node& node, const Inputs& operands) {
  return iterate(node, operands,
                 [&](const Inputs& inputs) { return interpret(*node.regions[0], inputs)[0].item<bool>(); });
}

Types infer_cond(const Node& node, const Types& operands) {
  region_inputs(node, operands, 2);
  expect_predicate(node, {operands[0]});
  Types first = result_types(node.regions[0]);
  const Types second = result_types(node.regions[1]);
  if (first.size() != second.size()) reject(node, "the branches return {} and {} tensors", first.size(), second.size());
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i] != second[i]) {
      reject(node, "result {} is {} in one branch and {} in the other; the two must match", i + 1, to_string(first[i]),
             to_string(second[i]));
    }
  }
  return first;
}

std::vector<Array> evaluate_cond(const Node& node, const Inputs& operands) {
  return interpret(*node.regions[operands[0]->item<bool>() ? 0 : 1], Inputs(operands.begin() + 1, operands.end()));
}

Types infer_reverse_scan(const Node& node, const Types& operands) {
  const Types inputs = region_inputs(node, operands, 3);
  expect_index(node, operands[0], "the number of steps");
  Types state = loop_state(node, inputs);
  const Mask backward = node.get<Roles>().of(Role::backward);
  check(backward.size() == state.size(), "a variable has no role");
  for (const Region& region : node.regions) {
    const Mask unchanged = &region == node.regions.data() ? backward : inverted(backward);
    check(result_types(region) == state &&
              selected(region->results, unchanged) == selected(region->parameters, unchanged),
          "a region of a reverse scan sets a variable that is not its own");
  }
  return state;
}

// Every step is kept.
std::vector<Array> evaluate_reverse_scan(const Node& node, const Inputs& operands) {
  using State = std::vector<Array>;
  const auto mixed = [&](Role role, const State& these, const State& others) {
    const Mask mask = node.get<Roles>().of(role);
    return interleaved(mask, selected(these, mask), selected(others, inverted(mask)));
  };
  const auto apply = [&](int region, const State& state) {
    const Inputs variables = mapped(state, [](const Array& x) { return &x; });
    return interpret(*node.regions[region], joined(variables, after(operands, 1 + state.size())));
  };
  std::vector<State> history{mapped(first(after(operands, 1), node.state_size()), [](const Array* x) { return *x; })};
  for (std::int64_t step = 0; step < operands[0]->item<std::int64_t>(); ++step) {
    as_step(step, [&] { history.push_back(apply(0, history.back())); });
  }
  State state = apply(1, history.back());
  for (; history.size() > 1; history.pop_back()) {
    const State before = mixed(Role::residual, history.back(), history.end()[-2]);
    as_step(std::ssize(history) - 2, [&] { state = apply(2, mixed(Role::backward, state, before)); });
  }
  return mixed(Role::backward, state, history[0]);
}

Types infer_verdict(const Node& node, const Types& operands) {
  if (operands.size() < 2) reject(node, "has nothing to pass on");
  const Type& outcomes = operands.back();
  check(outcomes.dtype == DType::float64 && outcomes.rank() > 0 && outcomes.shape.back() == outcome_size,
        "a verdict has no outcomes");
  return first(operands, operands.size() - 1);
}

std::vector<Array> evaluate_verdict(const Node& /*node*/, const Inputs& operands) {
  expect_convergence(operands.back()->values<double>());
  return mapped(first(operands, operands.size() - 1), [](const Array* x) { return *x; });
}

Types infer_exchange(const Node& node, const Types& operands) {
  const Types& received = node.get<Messages>().received;
  region_inputs(node, operands, node.regions.empty() ? 0 : 1);
  return node.regions.empty() ? received : joined(received, result_types(node.regions[0]));
}

std::vector<Array> evaluate_exchange(const Node& /*node*/, const Inputs& /*operands*/) {
  internal_error("one rank's part of a program cannot be evaluated alone");
}

Types infer_call(const Node& node, const Types& operands) {
  region_inputs(node, operands, 1);
  return result_types(node.regions[0]);
}

std::vector<Array> evaluate_call(const Node& node, const Inputs& operands) {
  return interpret(*node.regions[0], operands);
}

Types infer_custom(const Node& node, const Types& operands) {
  const Graph& body = *node.regions.at(0);
  const Graph& rule = *node.regions.at(1);
  Types results = body.types(body.results);
  check(body.types(body.parameters) == operands && rule.types(rule.results) == results &&
            rule.types(rule.parameters) == joined(operands, results, first(operands, node.get<Position>().index)),
        "a custom rule does not fit its function");
  return results;
}

Types infer_solve(const Node& node, const Types& operands) {
  region_inputs(node, operands, 3);
  Types results = result_types(node.regions[1]);
  check(operands.size() >= 2 && operands[1] == operands[0] && result_types(node.regions[0]) == first(operands, 1) &&
            !results.empty() && results[0] == operands[0] && result_types(node.regions[2]) == results,
        "the regions of a solve do not fit its system");
  return results;
}

std::vector<Array> evaluate_solve(const Node& node, const Inputs& operands) {
  return interpret(*node.regions[1], operands);
}

Types infer_transposed(const Node& node, const Types& operands) {
  const Graph& body = *node.regions.at(0);
  const Types parameters = body.types(body.parameters);
  const Mask& linear = node.get<Linear>().parameters;
  check(operands == joined(selected(parameters, inverted(linear)), body.types(body.results)),
        "the operands of a transpose do not fit its region");
  return selected(parameters, linear);
}

std::vector<Array> evaluate_transposed(const Node& /*node*/, const Inputs& /*operands*/) {
  internal_error("a transpose must be expanded before it is evaluated");
}

/// The passes differentiate these themselves, and the slope is that beyond what their regions show.
constexpr OpRules control(Op op, std::string_view name, OpRules::Infer infer, OpRules::Evaluate evaluate, Slope slope) {
  return {op, name, Access::control, infer, evaluate, {slope, no_tangent, not_linear, hides_faults}, Planes::separate};
}

}  // namespace

constinit decltype(control_rules) control_rules{
    control(Op::scan, "scan", infer_scan, evaluate_scan, Slope::bounded),
    control(Op::while_loop, "while_loop", infer_while, evaluate_while, Slope::bounded),
    control(Op::cond, "cond", infer_cond, evaluate_cond, Slope::bounded),
    control(Op::isolated, "isolated", infer_call, evaluate_call, Slope::bounded),
    control(Op::reverse_scan, "reverse_scan", infer_reverse_scan, evaluate_reverse_scan, Slope::bounded),
    control(Op::verdict, "verdict", infer_verdict, evaluate_verdict, Slope::bounded),
    control(Op::exchange, "exchange", infer_exchange, evaluate_exchange, Slope::bounded),
    control(Op::checkpoint, "checkpoint", infer_call, evaluate_call, Slope::bounded),
    control(Op::custom, "custom", infer_custom, evaluate_call, Slope::steep),
    control(Op::probed, "probed", infer_call, evaluate_call, Slope::bounded),
    control(Op::solve, "solve", infer_solve, evaluate_solve, Slope::bounded),
    control(Op::transposed, "transposed", infer_transposed, evaluate_transposed, Slope::bounded),
};

}  // namespace wholestep::ir
