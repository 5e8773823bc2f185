#include "passes/simplification/simplification.h"

#include <algorithm>
#include <map>

#include "ir/rewrite.h"
#include "passes/analysis/access.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// How much larger than the loop's own arrays a table of elementary functions may be.
constexpr std::int64_t slow_growth = 8;

/// Whether it is safe to run a node that might never have been reached. A loop whose length is open need not end.
bool can_speculate(const Graph& graph, const Node& node) {
  if (family(node.op) != Family::control) return true;
  if (node.op != Op::scan || graph.node(node.operands[0]).op != Op::constant) return false;
  const Graph& body = *node.regions[0];
  return std::ranges::all_of(body.nodes, [&](const Node& each) { return can_speculate(body, each); });
}

/// Nodes that depend on no state, and may be moved.
std::vector<bool> find_invariants(const Graph& region, int state_size) {
  std::vector<bool> invariant(region.nodes.size());
  for (int id = 0; id < region.size(); ++id) {
    const Node& node = region.nodes[id];
    invariant[id] = node.op == Op::parameter
                        ? node.get<Position>().index >= state_size
                        : std::ranges::all_of(node.operands, [&](Value x) { return invariant[x.node]; }) &&
                              can_speculate(region, node);
  }
  return invariant;
}

/// Views and sources cost nothing where they are. A broadcast product larger than anything the loop holds would cost
/// more as stored data than as arithmetic, unless that is slow.
bool worth_storing(const Node& node, std::int64_t largest_operand) {
  const Family kind = family(node.op);
  return kind == Family::array || kind == Family::control ||
         (kind == Family::elementwise && node.type().size() <= largest_operand);
}

/// Whatever they are, these would otherwise be stored anew in each iteration.
Mask find_stored(const Graph& region) {
  Mask stored(region.nodes.size());
  for (const Node& node : region.nodes) {
    if (node.is_loop()) {
      for (const Value invariant : after(node.operands, node.first_region_operand() + node.state_size())) {
        if (family(region.node(invariant).op) == Family::view) stored[invariant.node] = true;
      }
    }
    if (node.op != Op::matmul && node.op != Op::gemm) continue;
    for (const int side : {0, 1}) stored[stored_factor(region, node, side).node] = true;
  }
  return stored;
}

class LoopHoister {
 public:
  LoopHoister(Builder& outer, Node loop) : outer_(outer), loop_(std::move(loop)) {
    for (const Value operand : loop_.operands) largest_ = std::max(largest_, outer_.type(operand).size());
  }

  Values run() && {
    std::vector<std::map<Value, int>> hoisted;
    for (const Region& region : loop_.regions) hoisted.push_back(compute_outside(*region));
    for (std::size_t r = 0; r < hoisted.size(); ++r)
      loop_.regions[r] = make_region(rebuilt(*loop_.regions[r], hoisted[r]));
    return outer_.insert(std::move(loop_));
  }

 private:
  /// Computes the region's invariants before the loop and passes them in. Returns the parameter that each becomes.
  /// More is hoisted than the loop reads, and the originals stay; dead-code removal clears up both.
  std::map<Value, int> compute_outside(const Graph& region) {
    const std::vector<bool> invariant = find_invariants(region, loop_.state_size());
    const int first = loop_.first_region_operand();
    const Mask in_memory = find_stored(region);
    Mask slow(region.nodes.size());
    ValueMap outside(region);
    std::map<Value, int> hoisted;
    for (int id = 0; id < region.size(); ++id) {
      const Node& node = region.nodes[id];
      if (!invariant[id]) continue;
      slow[id] = is_elementary_function(node.op) || std::ranges::any_of(node.operands, [&](Value x) {
                   return slow[x.node] && region.type(x).size() == node.type().size();
                 });
      outside.set(id, node.op == Op::parameter ? Values{loop_.operands[first + node.get<Position>().index]}
                                               : outer_.insert(outside(node)));
      const bool stored = worth_storing(node, slow[id] ? slow_growth * largest_ : largest_) ||
                          (in_memory[id] && node.op != Op::parameter);
      for (int result = 0; result < node.types.size() && stored; ++result) {
        hoisted[{id, result}] = static_cast<int>(loop_.operands.size()) - first;
        loop_.operands.push_back(outside(Value{id, result}));
      }
    }
    return hoisted;
  }

  Graph rebuilt(const Graph& region, const std::map<Value, int>& hoisted) {
    Builder builder;
    Values parameters;
    for (int i = loop_.first_region_operand(); i < loop_.operands.size(); ++i) {
      parameters.push_back(builder.parameter(outer_.type(loop_.operands[i])));
    }
    const auto read_hoisted = [&](Builder&, const Node& node, int id) -> std::optional<Values> {
      if (!hoisted.contains({id})) return std::nullopt;
      const auto begin = parameters.begin() + hoisted.at({id});
      return Values(begin, begin + std::ssize(node.types));
    };
    Values results = inline_graph(builder, region, parameters, read_hoisted);
    return std::move(builder).finish(std::move(results));
  }

  Builder& outer_;
  Node loop_;
  std::int64_t largest_ = 1;
};

std::optional<Values> hoist_from(Builder& builder, const Node& node, int /*id*/) {
  if (!node.is_loop()) return std::nullopt;
  return LoopHoister(builder, node).run();
}

}  // namespace

// Inner loops go first, so that what leaves one can go on to leave the next.
Graph hoist_invariants(const Graph& graph) {
  return inside_out(graph, [](const Graph& region) { return rewrite(region, hoist_from); });
}

}  // namespace wholestep::passes
