#include "passes/checkpointing/checkpointing.h"

#include <map>
#include <set>

#include "ir/rewrite.h"

namespace wholestep::passes {
namespace {

using namespace ir;

template <class Key>
std::vector<int> first_equal(const std::vector<Key>& keys) {
  return mapped(keys, [&](const Key& key) { return static_cast<int>(std::ranges::find(keys, key) - keys.begin()); });
}

Values variables_of(const Node& loop) { return first(after(loop.operands, 1), loop.state_size()); }
Values invariants_of(const Node& loop) { return after(loop.operands, 1 + loop.state_size()); }

Mask descendants(const Graph& graph, int root) {
  Mask found(graph.nodes.size());
  for (int id = root; id < graph.size(); ++id) {
    found[id] = id == root || std::ranges::any_of(graph.nodes[id].operands, [&](Value x) { return found[x.node]; });
  }
  return found;
}

Mask ancestors(const Graph& graph, int root) {
  Mask found(graph.nodes.size());
  for (int id = root; id >= 0; --id) {
    if (id != root && !found[id]) continue;
    for (const Value operand : graph.nodes[id].operands) found[operand.node] = true;
  }
  return found;
}

/// The joint loop has the variables of the reverse_scan, those of the scan, and one for each value that the rest of the
/// graph needs from the scan or the turn. Dead-code removal takes out the variables that repeat others.
class Joiner {
 public:
  Joiner(const Graph& graph, int scan, int reverse)
      : graph_(graph),
        scan_id_(scan),
        reverse_id_(reverse),
        scan_(graph.nodes[scan]),
        reverse_(graph.nodes[reverse]),
        backward_(reverse_.get<Roles>().of(Role::backward)),
        after_scan_(descendants(graph, scan)),
        between_(ancestors(graph, reverse)),
        variables_(joined(variables_of(reverse_), variables_of(scan_))),
        invariants_(joined(invariants_of(reverse_), invariants_of(scan_))) {
    for (int id = 0; id < graph.size(); ++id) between_[id] = between_[id] && after_scan_[id] && id != scan;
  }

  std::optional<Graph> run() {
    const Values needed_early = joined(selected(variables_of(reverse_), inverted(backward_)), invariants_of(reverse_));
    if (std::ranges::any_of(needed_early, [&](Value x) { return after_scan_[x.node]; })) return std::nullopt;
    find_equal_variables();
    const auto is_shared = [&](int equal) { return equal < backward_.size(); };
    if (std::ranges::none_of(after(equal_, backward_.size()), is_shared)) return std::nullopt;
    find_imports_and_exports();
    return build(graph_.types(graph_.parameters), std::bind_front(&Joiner::rebuild, this));
  }

 private:
  /// Variables that start equal are taken to stay so, until a step taken on that assumption tells them apart.
  void find_equal_variables() {
    // A backward variable equals no other, so it gets a start that no node has.
    Values starts = variables_;
    for (int i = 0; i < backward_.size(); ++i) {
      if (backward_[i]) starts[i] = {-1, i};
    }
    equal_ = first_equal(starts);
    for (std::vector<int> before; before != equal_;) {
      before = equal_;
      const Values next = build(input_types(), std::bind_front(&Joiner::step_both, this)).results;
      std::vector<std::pair<int, Value>> keys;
      for (std::size_t i = 0; i < next.size(); ++i) keys.emplace_back(before[i], next[i]);
      equal_ = first_equal(keys);
    }
  }

  void find_imports_and_exports() {
    std::set<Value> imports;
    std::set<Value> exports;
    const auto note_uses = [&](const Values& values, bool in_turn) {
      for (const Value x : values) {
        const bool from_turn = between_[x.node] || x.node == scan_id_;
        if (in_turn && !from_turn && !is_uniform(x)) imports.insert(x);
        if (!in_turn && from_turn) exports.insert(x);
      }
    };
    for (int id = 0; id < graph_.size(); ++id) {
      if (id != reverse_id_) note_uses(graph_.nodes[id].operands, between_[id]);
    }
    note_uses(selected(variables_of(reverse_), backward_), true);
    note_uses(graph_.results, false);
    invariants_ = joined(invariants_, imports);
    exports_.assign(exports.begin(), exports.end());
  }

  [[nodiscard]] bool is_uniform(Value x) const {
    const Node& node = graph_.node(x);
    return node.op == Op::constant || (node.op == Op::broadcast && is_uniform(node.operands[0]));
  }

  [[nodiscard]] std::size_t state_size() const { return variables_.size() + exports_.size(); }
  [[nodiscard]] std::vector<Type> input_types() const {
    return graph_.types(joined(variables_, exports_, invariants_));
  }

  /// A value from before the scan, as a region of the joint loop sees it.
  Value import(Builder& builder, const Values& in, Value x) const {
    const auto found = std::ranges::find(invariants_, x);
    if (found != invariants_.end()) return in[state_size() + (found - invariants_.begin())];
    Node uniform = graph_.node(x);
    for (Value& operand : uniform.operands) operand = import(builder, in, operand);
    return builder.insert(std::move(uniform))[0];
  }

  /// The arguments for a region of one of the two loops.
  Values arguments(Builder& builder, const Values& in, const Node& loop) const {
    const std::vector<int> own =
        loop.op == Op::reverse_scan ? first(equal_, backward_.size()) : after(equal_, backward_.size());
    return joined(mapped(own, [&](int i) { return in[i]; }),
                  mapped(invariants_of(loop), [&](Value x) { return import(builder, in, x); }));
  }

  Values step_both(Builder& builder, const Values& in) const {
    const Values of_reverse = inline_graph(builder, *reverse_.regions[0], arguments(builder, in, reverse_));
    const Values of_scan = inline_graph(builder, *scan_.regions[0], arguments(builder, in, scan_));
    return joined(of_reverse, of_scan, after(first(in, state_size()), variables_.size()));
  }

  /// The whole state, with the backward variables of the reverse_scan as one of its regions leaves them.
  Values apply_backward(Builder& builder, const Values& in, int region) const {
    const Values results = inline_graph(builder, *reverse_.regions[region], arguments(builder, in, reverse_));
    Values state = first(in, state_size());
    for (std::size_t i = 0; i < backward_.size(); ++i) {
      if (backward_[i]) state[i] = results[i];
    }
    return state;
  }

  Values turn(Builder& builder, Values in) const {
    ValueMap map(graph_);
    map.set(scan_id_, first(arguments(builder, in, scan_), scan_.state_size()));
    const auto inside = [&](Value x) { return map.contains(x) ? map(x) : import(builder, in, x); };
    for (int id = 0; id < graph_.size(); ++id) {
      if (!between_[id]) continue;
      Node node = graph_.nodes[id];
      node.operands = mapped(node.operands, inside);
      map.set(id, builder.insert(std::move(node)));
    }
    for (std::size_t i = 0; i < backward_.size(); ++i) {
      if (backward_[i]) in[i] = inside(variables_[i]);
    }
    std::ranges::copy(map(exports_), in.begin() + std::ssize(variables_));
    return apply_backward(builder, in, 1);
  }

  Node joint_loop(Builder& builder, const ValueMap& map) const {
    const std::vector<Role> roles = joined(reverse_.get<Roles>().roles, std::vector(scan_.state_size(), Role::forward),
                                           std::vector(exports_.size(), Role::backward));
    Node joint{.op = Op::reverse_scan,
               .operands = {map(scan_.operands[0])},
               .attributes = Roles{roles},
               .origin = scan_.origin};
    builder.origin = reverse_.origin;
    const Values state = joined(variables_, exports_);
    for (std::size_t i = 0; i < state.size(); ++i) {
      joint.operands.push_back(roles[i] == Role::backward ? builder.zeros(graph_.type(state[i])) : map(state[i]));
    }
    joint.operands = joined(joint.operands, map(invariants_));
    const auto retreat = [&](Builder& inner, const Values& in) { return apply_backward(inner, in, 2); };
    joint.regions = {make_region(build(input_types(), std::bind_front(&Joiner::step_both, this))),
                     make_region(build(input_types(), std::bind_front(&Joiner::turn, this))),
                     make_region(build(input_types(), retreat))};
    return joint;
  }

  Values rebuild(Builder& builder, const Values& parameters) const {
    const Mask after_reverse = descendants(graph_, reverse_id_);
    ValueMap map(graph_);
    const auto copy = [&](int id) {
      const Node& node = graph_.nodes[id];
      map.set(id,
              node.op == Op::parameter ? Values{parameters[node.get<Position>().index]} : builder.insert(map(node)));
    };
    for (int id = 0; id < graph_.size(); ++id) {
      if (!after_scan_[id] && !after_reverse[id]) copy(id);
    }
    const Values results = builder.insert(joint_loop(builder, map));
    map.set(reverse_id_, first(results, backward_.size()));
    for (std::size_t i = 0; i < exports_.size(); ++i) map.set(exports_[i], results[variables_.size() + i]);
    for (int id = 0; id < graph_.size(); ++id) {
      const bool joined_in = between_[id] || id == scan_id_ || id == reverse_id_;
      if ((after_scan_[id] || after_reverse[id]) && !joined_in) copy(id);
    }
    return map(graph_.results);
  }

  const Graph& graph_;
  int scan_id_;
  int reverse_id_;
  const Node& scan_;
  const Node& reverse_;
  /// Of the reverse_scan's variables.
  Mask backward_;
  /// Of the graph's nodes.
  Mask after_scan_;
  Mask between_;
  Values variables_;
  Values invariants_;
  Values exports_;
  /// For each variable, the first that always equals it.
  std::vector<int> equal_;
};

std::optional<Graph> join_one_pair(const Graph& graph) {
  for (int reverse = 0; reverse < graph.size(); ++reverse) {
    if (graph.nodes[reverse].op != Op::reverse_scan) continue;
    const Mask later = descendants(graph, reverse);
    for (int scan = 0; scan < graph.size(); ++scan) {
      const Node& node = graph.nodes[scan];
      if (node.op != Op::scan || later[scan] || node.operands[0] != graph.nodes[reverse].operands[0]) continue;
      if (std::optional<Graph> joint = Joiner(graph, scan, reverse).run()) return joint;
    }
  }
  return std::nullopt;
}

}  // namespace

Graph join_sweeps(const Graph& graph) {
  Graph result = graph;
  while (std::optional<Graph> joint = join_one_pair(result)) result = *std::move(joint);
  for (Node& node : result.nodes) {
    for (Region& region : node.regions) region = make_region(join_sweeps(*region));
  }
  return result;
}

}  // namespace wholestep::passes
