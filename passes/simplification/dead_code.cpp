#include "passes/simplification/simplification.h"

#include <algorithm>
#include <map>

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

/// For each node of a graph, which of its results are needed.
using Liveness = std::vector<Mask>;

Mask wanted_from_region(const Node& node, std::size_t region, const Mask& results) {
  return node.op == Op::while_loop && region == 0 ? Mask{true} : results;
}

class Trimmer {
 public:
  Mask needed_parameters(const Graph& graph, const Mask& results) {
    const Liveness live = find_live(graph, results);
    return mapped(graph.parameters, [&](Value parameter) -> bool { return live[parameter.node][0]; });
  }

  Graph trimmed(const Graph& graph, const Mask& parameters, const Mask& results) {
    const Liveness live = find_live(graph, results);
    Builder builder;
    ValueMap map(graph);
    for (const Value kept : selected(graph.parameters, parameters))
      map.set(kept.node, {builder.parameter(graph.type(kept))});
    for (int id = 0; id < graph.size(); ++id) {
      const Node& node = graph.nodes[id];
      if (node.op == Op::parameter || !any(live[id])) continue;
      map.set(id,
              node.is_control_flow() ? insert_trimmed(builder, map, node, live[id]) : insert_whole(builder, map(node)));
    }
    return std::move(builder).finish(map(selected(graph.results, results)));
  }

 private:
  Liveness find_live(const Graph& graph, const Mask& wanted) {
    Liveness live = mapped(graph.nodes, [](const Node& node) { return Mask(node.types.size()); });
    const auto mark = [&](const Values& values) {
      for (const Value value : values) live[value.node][value.result] = true;
    };
    mark(selected(graph.results, wanted));
    for (int id = graph.size(); id-- > 0;) {
      const Node& node = graph.nodes[id];
      if (any(live[id])) mark(node.is_control_flow() ? needed_operands(node, needs_of(node, live[id])) : node.operands);
    }
    return live;
  }

  static Values needed_operands(const Node& node, const Needs& needs) {
    return selected(node.operands, joined(Mask(node.first_region_operand(), true), needs.inputs));
  }

  // State that feeds wanted state is wanted too, so a loop needs a fixed point.
  const Needs& needs_of(const Node& node, const Mask& wanted) {
    const auto [entry, is_new] =
        known_.try_emplace({&node, wanted}, Needs{wanted, Mask(node.regions[0]->parameters.size())});
    Needs& needs = entry->second;
    for (Mask before; is_new && before != needs.results;) {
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

  /// Results that are dropped map to no value.
  Values insert_trimmed(Builder& builder, const ValueMap& map, const Node& node, const Mask& wanted) {
    const Needs& needs = needs_of(node, wanted);
    Node kept{.op = node.op, .operands = map(needed_operands(node, needs)), .origin = node.origin};
    if (node.op == Op::reverse_scan) kept.attributes = Roles{selected(node.get<Roles>().roles, needs.results)};
    for (std::size_t r = 0; r < node.regions.size(); ++r) {
      kept.regions.push_back(
          make_region(trimmed(*node.regions[r], needs.inputs, wanted_from_region(node, r, needs.results))));
    }
    return interleaved(needs.results, builder.insert(std::move(kept)), Values(wanted.size()));
  }

  static Values insert_whole(Builder& builder, Node node) {
    for (Region& region : node.regions) region = make_region(remove_dead_code(*region));
    return builder.insert(std::move(node));
  }

  /// Without this, the time would be exponential in the depth to which loops nest.
  std::map<std::pair<const Node*, Mask>, Needs> known_;
};

}  // namespace

Graph remove_dead_code(const Graph& graph) { return keep_results(graph, Mask(graph.results.size(), true)); }

bool is_all_live(const Graph& graph) {
  const std::vector<int> users = use_counts(graph);
  for (int id = 0; id < graph.size(); ++id) {
    if (!graph.nodes[id].regions.empty() || (users[id] == 0 && graph.nodes[id].op != Op::parameter)) return false;
  }
  return true;
}

Graph keep_results(const Graph& graph, const Mask& results) {
  return Trimmer().trimmed(graph, Mask(graph.parameters.size(), true), results);
}

Mask needed_parameters(const Graph& graph, const Mask& results) { return Trimmer().needed_parameters(graph, results); }

}  // namespace wholestep::passes
