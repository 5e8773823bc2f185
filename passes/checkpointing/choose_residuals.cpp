#include <cmath>
#include <optional>

#include "ir/cost.h"
#include "ir/rewrite.h"
#include "passes/analysis/dependence.h"
#include "passes/analysis/min_cut.h"
#include "passes/checkpointing/checkpointing.h"
#include "passes/simplification/simplification.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// A core does about this much arithmetic in the time that it takes to write a number to main memory and read it back.
/// Single precision halves both times.
constexpr double flops_per_number = 48;
constexpr double cache_advantage = 4;

double cost_to_keep(const Node& node) {
  double numbers = 0;
  for (const Type& type : node.types) numbers += static_cast<double>(type.size()) * (is_complex(type.dtype) ? 2 : 1);
  return flops_per_number * numbers;
}

/// A value that the adjoint needs is computed just before it is used, unless a stencil needs it sooner on the way to a
/// later stage. It must then wait in the cache. That is a cost of repeating the stencil, and this gives it for each.
std::vector<double> costs_of_waiting(const Graph& retreat, const Mask& candidates, const Mask& required) {
  std::vector<int> next_stencil(retreat.nodes.size(), -1);
  std::vector<double> costs(retreat.nodes.size());
  Mask waits = required;
  for (int id = retreat.size(); id-- > 0;) {
    if (!candidates[id]) continue;
    const Node& node = retreat.nodes[id];
    if (waits[id] && next_stencil[id] >= 0) costs[next_stencil[id]] += std::ceil(cost_to_keep(node) / cache_advantage);
    for (const Value operand : node.operands) {
      if (family(retreat.node(operand).op) != Family::elementwise) continue;
      const int stencil = node.op == Op::shift ? id : next_stencil[id];
      if (stencil < 0) waits[operand.node] = true;
      if (stencil >= 0) next_stencil[operand.node] = stencil;
    }
  }
  return costs;
}

/// Of `retreat`: the nodes that go on the tape.
Mask find_residuals(const Graph& retreat, const Mask& backward) {
  const std::size_t invariants = retreat.parameters.size() - backward.size();
  const Dependence on_step(retreat, joined(inverted(backward), Mask(invariants)), Through::everything);
  const Dependence on_cotangents(retreat, joined(backward, Mask(invariants)), Through::everything);
  const auto is_candidate = [&](int id) {
    return retreat.nodes[id].op != Op::parameter && any(on_step.results_of(id)) && !any(on_cotangents.results_of(id));
  };
  const auto needed = [](int id) { return 2 * id; };
  const auto repeated = [](int id) { return 2 * id + 1; };

  MinCut choice(2 * retreat.size());
  Mask required(retreat.nodes.size());
  for (const Value result : retreat.results) required[result.node] = true;
  for (int id = retreat.size(); id-- > 0;) {
    const Node& node = retreat.nodes[id];
    for (const Value operand : node.operands) {
      if (!is_candidate(id)) required[operand.node] = true;
      if (is_candidate(id) && is_candidate(operand.node))
        choice.cost_if_only(repeated(id), needed(operand.node), HUGE_VAL);
    }
    if (!is_candidate(id)) continue;
    // To go without a value that is required would always cost more than to keep it.
    if (required[id]) choice.cost_if_false(needed(id), cost_to_keep(node) + 1);
    choice.cost_if_only(needed(id), repeated(id), cost_to_keep(node));
    choice.cost_if_true(repeated(id), node.regions.empty() ? std::ceil(flops_of(retreat, node)) : HUGE_VAL);
  }
  Mask candidates(retreat.nodes.size());
  for (int id = 0; id < retreat.size(); ++id) candidates[id] = is_candidate(id);
  const std::vector<double> waiting = costs_of_waiting(retreat, candidates, required);
  for (int id = 0; id < retreat.size(); ++id) {
    if (waiting[id] > 0) choice.cost_if_true(repeated(id), waiting[id]);
  }
  const Mask chosen = std::move(choice).solve();
  Mask kept(retreat.nodes.size());
  for (int id = 0; id < retreat.size(); ++id)
    kept[id] = is_candidate(id) && chosen[needed(id)] && !chosen[repeated(id)];
  return kept;
}

/// The residuals go in front of the other variables.
std::optional<Values> add_residuals(Builder& outer, const Node& node, int /*id*/) {
  if (node.op != Op::reverse_scan) return std::nullopt;
  const Graph& retreat = *node.regions[2];
  const Mask kept = find_residuals(retreat, node.get<Roles>().of(Role::backward));
  Values residuals;
  for (int id = 0; id < retreat.size(); ++id) {
    for (int result = 0; kept[id] && result < retreat.nodes[id].types.size(); ++result)
      residuals.push_back({id, result});
  }
  const std::size_t count = residuals.size();

  // The nodes of `retreat` that compute the residuals turn out to be those that `advance` has already.
  const auto advance = [&](Builder& builder, const Values& in) {
    const Values next = inline_graph(builder, *node.regions[0], after(in, count));
    return joined(inline_nodes(builder, retreat, after(in, count))(residuals), next);
  };
  const auto turn = [&](Builder& builder, const Values& in) {
    return joined(first(in, count), inline_graph(builder, *node.regions[1], after(in, count)));
  };
  const auto retreat_from_tape = [&](Builder& builder, const Values& in) {
    const auto read_tape = [&](Builder&, const Node& each, int id) -> std::optional<Values> {
      if (!kept[id]) return std::nullopt;
      return first(after(in, std::ranges::find(residuals, Value{id}) - residuals.begin()), each.types.size());
    };
    return joined(first(in, count), inline_graph(builder, retreat, after(in, count), read_tape));
  };

  Node taped = node;
  const Values blanks = mapped(retreat.types(residuals), [&](const Type& type) { return outer.zeros(type); });
  taped.operands.insert(taped.operands.begin() + 1, blanks.begin(), blanks.end());
  taped.attributes = Roles{joined(std::vector(count, Role::residual), node.get<Roles>().roles)};
  const std::vector<Type> inputs = outer.types(after(taped.operands, 1));
  taped.regions = {make_region(build(inputs, advance)), make_region(build(inputs, turn)),
                   make_region(build(inputs, retreat_from_tape))};
  return after(outer.insert(std::move(taped)), count);
}

}  // namespace

Graph choose_residuals(const Graph& graph) {
  return inside_out(graph, [](const Graph& region) { return rewrite(region, add_residuals); });
}

Mask checkpointed_variables(const Node& reverse_scan) {
  const Roles& roles = reverse_scan.get<Roles>();
  if (!roles.checkpointed.empty()) return roles.checkpointed;
  Mask needed = first(needed_parameters(*reverse_scan.regions[2], roles.of(Role::backward)), roles.roles.size());

  // A repeated step finds nonsense in the other variables. That must not reach an inner loop, or it might not end.
  Graph advance = *reverse_scan.regions[0];
  for (const Node& node : advance.nodes) {
    const auto is_loop = [](const Region& region) { return contains(*region, &Node::is_loop); };
    if (node.is_loop() || std::ranges::any_of(node.regions, is_loop))
      advance.results = joined(advance.results, node.operands);
  }
  for (std::optional<Mask> before; before != needed;) {
    before = needed;
    const Mask more = needed_parameters(advance, joined(needed, Mask(advance.results.size() - needed.size(), true)));
    for (std::size_t i = 0; i < needed.size(); ++i) needed[i] = needed[i] || more[i];
  }
  for (std::size_t i = 0; i < needed.size(); ++i) needed[i] = needed[i] && roles.roles[i] == Role::forward;
  return needed;
}

}  // namespace wholestep::passes
