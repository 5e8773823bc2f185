#include <array>

#include "ir/interpreter.h"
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
  while (goes_on(inputs)) {
    state = interpret(*node.regions.back(), inputs);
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

constexpr std::array all_rules{
    OpRules{Op::scan, "scan", infer_scan, evaluate_scan},
    OpRules{Op::while_loop, "while_loop", infer_while, evaluate_while},
    OpRules{Op::cond, "cond", infer_cond, evaluate_cond},
};

}  // namespace

std::span<const OpRules> control_rules() { return all_rules; }

}  // namespace wholestep::ir
