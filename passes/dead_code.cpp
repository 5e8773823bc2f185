#include "passes/dead_code.h"

#include <algorithm>

#include "ir/rewrite.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// What a control node needs in order to deliver some of its results.
struct Needs {
  Mask results;
  /// Of the regions' parameters.
  Mask inputs;
};

Needs needs_of(const Node& node, Mask wanted);

/// For each node, which of its results the wanted results of the graph depend on.
class Liveness {
 public:
  Liveness(const Graph& graph, const Mask& wanted) {
    for (const Node& node : graph.nodes) live_.emplace_back(node.types.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i]) mark(graph.results[i]);
    }
    for (int id = graph.size(); id-- > 0;) {
      if (any(live_[id])) mark_operands(graph.nodes[id], live_[id]);
    }
  }

  [[nodiscard]] const Mask& of(int node) const { return live_[node]; }

 private:
  void mark(Value value) { live_[value.node][value.result] = true; }

  void mark_operands(const Node& node, const Mask& wanted) {
    const Mask inputs = node.is_control_flow() ? needs_of(node, wanted).inputs : Mask();
    const std::size_t always = node.operands.size() - inputs.size();
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      if (i < always || inputs[i - always]) mark(node.operands[i]);
    }
  }

  std::vector<Mask> live_;
};

Mask wanted_from_region(const Node& node, std::size_t region, const Mask& results) {
  return node.op == Op::while_loop && region == 0 ? Mask{true} : results;
}

// State that feeds wanted state is wanted too, so a loop needs a fixed point.
Needs needs_of(const Node& node, Mask wanted) {
  Needs needs{std::move(wanted), Mask(node.regions[0]->parameters.size())};
  for (Mask before; before != needs.results;) {
    before = needs.results;
    for (std::size_t r = 0; r < node.regions.size(); ++r) {
      const Mask inputs = needed_parameters(*node.regions[r], wanted_from_region(node, r, before));
      for (std::size_t i = 0; i < inputs.size(); ++i) needs.inputs[i] = needs.inputs[i] || inputs[i];
    }
    for (int i = 0; i < node.state_size(); ++i)
      needs.results[i] = needs.inputs[i] = needs.results[i] || needs.inputs[i];
  }
  return needs;
}

Graph trimmed(const Graph& graph, const Mask& parameters, const Mask& results);

/// Results that are dropped map to no value.
Values insert_trimmed(Builder& builder, const ValueMap& map, const Node& node, const Mask& wanted) {
  const Needs needs = needs_of(node, wanted);
  Node kept{.op = node.op, .origin = node.origin};
  if (node.op == Op::reverse_scan) kept.attributes = Roles{selected(node.get<Roles>().roles, needs.results)};
  for (int i = 0; i < node.operands.size(); ++i) {
    const int input = i - node.first_region_operand();
    if (input < 0 || needs.inputs[input]) kept.operands.push_back(map(node.operands[i]));
  }
  for (std::size_t r = 0; r < node.regions.size(); ++r) {
    kept.regions.push_back(
        make_region(trimmed(*node.regions[r], needs.inputs, wanted_from_region(node, r, needs.results))));
  }
  return interleaved(needs.results, builder.insert(std::move(kept)), Values(wanted.size()));
}

Values insert_whole(Builder& builder, Node node) {
  for (Region& region : node.regions) region = make_region(remove_dead_code(*region));
  return builder.insert(std::move(node));
}

Graph trimmed(const Graph& graph, const Mask& parameters, const Mask& results) {
  const Liveness liveness(graph, results);
  Builder builder;
  ValueMap map(graph);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i]) map.set(graph.parameters[i].node, {builder.parameter(graph.type(graph.parameters[i]))});
  }
  for (int id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.op == Op::parameter || !any(liveness.of(id))) continue;
    map.set(id, node.is_control_flow() ? insert_trimmed(builder, map, node, liveness.of(id))
                                       : insert_whole(builder, map(node)));
  }
  return std::move(builder).finish(map(selected(graph.results, results)));
}

}  // namespace

Graph remove_dead_code(const Graph& graph) { return keep_results(graph, Mask(graph.results.size(), true)); }

Graph keep_results(const Graph& graph, const Mask& results) {
  return trimmed(graph, Mask(graph.parameters.size(), true), results);
}

Mask needed_parameters(const Graph& graph, const Mask& results) {
  const Liveness liveness(graph, results);
  return mapped(graph.parameters, [&](Value parameter) -> bool { return liveness.of(parameter.node)[0]; });
}

}  // namespace wholestep::passes
