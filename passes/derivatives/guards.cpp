#include "passes/derivatives/guards.h"

#include <cmath>
#include <map>

#include "ir/rules.h"

namespace wholestep::passes {
namespace {

using namespace ir;

std::vector<Mask> find_exposed(const Graph& graph, const Mask& results);

/// The state of a loop is exposed after any step if it is so after the last, and each step passes its faults on.
Mask exposed_state(const Node& loop, Mask state) {
  const Graph& body = *loop.regions.back();
  for (Mask before; before != state;) {
    before = state;
    const std::vector<Mask> inside = find_exposed(body, state);
    for (std::size_t i = 0; i < state.size(); ++i) state[i] = state[i] && inside[body.parameters[i].node][0];
  }
  return state;
}

Values exposed_operands(const Node& node, const Mask& results) {
  // A loop of no steps reads only its state.
  if (node.is_loop()) return selected(after(node.operands, node.first_region_operand()), exposed_state(node, results));
  if (node.op == Op::divide || (node.op == Op::solve && results[0])) return first(node.operands, 1);
  return rules(node.op).derivatives.shows_faults(node) ? node.operands : Values();
}

/// The ranges that have been sliced from each axis of each value.
class Slices {
 public:
  /// Returns whether those of this axis now cover it.
  bool add(const Graph& graph, const Node& node) {
    const auto& [axis, start, length, step] = node.get<Slice>();
    if (step != 1) return false;
    auto& [covered, later] = axes_[{node.operands[0], axis}];
    later.emplace(start, start + length);
    for (; !later.empty() && later.begin()->first <= covered; later.erase(later.begin()))
      covered = std::max(covered, later.begin()->second);
    return covered == graph.type(node.operands[0]).shape[axis];
  }

 private:
  struct Ranges {
    std::int64_t covered = 0;
    std::multimap<std::int64_t, std::int64_t> later;
  };
  std::map<std::pair<Value, int>, Ranges> axes_;
};

std::vector<Mask> find_exposed(const Graph& graph, const Mask& results) {
  std::vector<Mask> exposed = mapped(graph.nodes, [](const Node& node) { return Mask(node.types.size()); });
  const auto mark = [&](const Values& values) {
    for (const Value value : values) exposed[value.node][value.result] = true;
  };
  mark(selected(graph.results, results));
  Slices slices;
  for (int id = graph.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (!any(exposed[id])) continue;
    mark(node.op == Op::slice && slices.add(graph, node) ? node.operands : exposed_operands(node, exposed[id]));
  }
  return exposed;
}

/// Whether the op makes no infinity from finite operands, short of overflow, and lets no NaN go unseen.
bool is_tame(const Node& node) {
  return node.types.size() == 1 && node.regions.empty() &&
         (node.op == Op::sqrt || rules(node.op).derivatives.shows_faults(node));
}

/// What follows for the nodes of a graph if some of its results are finite.
struct Facts {
  std::vector<Mask> exposed;
  /// No element is zero, since an exposed quotient divides by it.
  Mask nonzero;
  /// Besides what is exposed: sums and views of finite values. Also a denominator in float64, and what it is made from,
  /// if that is tame work on finite values.
  Mask finite;

  Facts(const Graph& graph, const Mask& results)
      : exposed(find_exposed(graph, results)), nonzero(exposed.size()), finite(exposed.size()) {
    Mask in_denominator(exposed.size());
    for (int id = graph.size(); id-- > 0;) {
      const Node& node = graph.nodes[id];
      if (node.op == Op::divide && exposed[id][0])
        nonzero[node.operands[1].node] = in_denominator[node.operands[1].node] = true;
      const bool keeps_zeros = node.op == Op::multiply || node.op == Op::sqrt || node.op == Op::reshape;
      for (const Value operand : in_denominator[id] && is_tame(node) ? node.operands : Values()) {
        in_denominator[operand.node] = true;
        if (nonzero[id] && keeps_zeros) nonzero[operand.node] = true;
      }
    }
    for (int id = 0; id < graph.size(); ++id) {
      const Node& node = graph.nodes[id];
      if (node.op == Op::constant) {
        finite[id] = std::isfinite(std::abs(node.get<Literal>().value.item<std::complex<double>>()));
      } else if (is_tame(node) && (node.op == Op::add || node.op == Op::subtract || family(node.op) == Family::view ||
                                   (in_denominator[id] && real_dtype(node.type().dtype) == DType::float64))) {
        finite[id] = has_finite_operands(node);
      }
    }
  }

  [[nodiscard]] bool has_finite_operands(const Node& node) const {
    return std::ranges::all_of(node.operands, [&](Value x) { return finite[x.node] || exposed[x.node][x.result]; });
  }

  /// Whether the node's partial derivatives are all finite.
  [[nodiscard]] bool is_regular(const Node& node, int id) const {
    if (node.op == Op::divide) return exposed[id][0] && has_finite_operands(node);
    return node.op == Op::multiply ? has_finite_operands(node) : finite[id] && (node.op != Op::sqrt || nonzero[id]);
  }
};

Mask exposed_inside(const Node& node, const Mask& exposed) {
  if (node.op == Op::solve) return first(exposed, 1);
  if (node.op == Op::transposed) return Mask(node.regions[0]->results.size(), !any(inverted(exposed)));
  return node.is_loop() ? exposed_state(node, exposed) : exposed;
}

Mask find_steep(const Graph& graph, const Dependence& active, const Facts& facts);

/// Whether a derivative by an active operand can be infinite where the result is not.
bool is_steep(const Node& node, const Mask& active, const Mask& exposed) {
  if (!any(active)) return false;
  if (node.is_control_flow() || node.op == Op::solve) {
    const bool is_solve = node.op == Op::solve;
    const Mask parameters = is_solve ? active : spread_in(node, active, Through::derivatives).parameters;
    return std::ranges::any_of(is_solve ? first(node.regions, 1) : node.regions, [&](const Region& region) {
      const bool is_test = node.op == Op::while_loop && region == node.regions[0];
      const Facts inside(*region, is_test ? Mask{false} : exposed_inside(node, exposed));
      return any(find_steep(*region, Dependence(*region, parameters, Through::derivatives), inside));
    });
  }
  if (node.op == Op::transposed) {
    return contains(*node.regions[0], [](const Node& each) { return each.op == Op::scale || each.op == Op::custom; });
  }
  const Slope slope = rules(node.op).derivatives.slope;
  return slope == Slope::steep || (slope == Slope::steep_in_last && active.back());
}

Mask find_steep(const Graph& graph, const Dependence& active, const Facts& facts) {
  Mask steep(graph.nodes.size());
  for (int id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    steep[id] = !facts.is_regular(node, id) && is_steep(node, active.of(node.operands), facts.exposed[id]);
  }
  return steep;
}

}  // namespace

std::vector<Surroundings> survey_surroundings(const Graph& graph, const Dependence& active,
                                              const Surroundings& outside) {
  const Facts facts(graph, outside.exposed);
  Mask from_before = find_steep(graph, active, facts);
  Mask from_after = from_before;
  for (int id = 0; id < graph.size(); ++id) {
    for (const Value operand : graph.nodes[id].operands) from_before[id] = from_before[id] || from_before[operand.node];
  }
  std::vector<Surroundings> all(graph.nodes.size());
  for (int id = graph.size(); id-- > 0;) {
    for (const Value operand : graph.nodes[id].operands) {
      from_after[operand.node] = from_after[operand.node] || from_after[id];
    }
    all[id] = {facts.exposed[id], outside.steep || from_before[id] || from_after[id],
               facts.is_regular(graph.nodes[id], id)};
  }
  return all;
}

Surroundings inside_of(const Node& node, const Surroundings& surroundings) {
  return {exposed_inside(node, surroundings.exposed), surroundings.steep};
}

bool needs_guard(const Node& node, const Surroundings& surroundings) {
  const auto& [exposed, steep, regular] = surroundings;
  return steep || (!regular && (!exposed[0] || exposed_operands(node, exposed).empty()));
}

}  // namespace wholestep::passes
