#include "passes/fusion/halos.h"

#include "passes/analysis/access.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// The rows of a node that are wanted. Knowing where each offset applies keeps the formula at one wall from counting
/// towards the halo at the other.
struct Demand {
  struct Rows {
    std::int64_t first = 0;
    std::int64_t last = 0;
  };

  /// By how far each is from the root's row that wants it.
  std::map<std::int64_t, Rows> rows;
  bool wraps = false;
  bool bounded = true;

  void add(const Demand& more) {
    wraps = wraps || more.wraps;
    bounded = bounded && more.bounded;
    for (const auto& [offset, wanted] : more.rows) {
      Rows& all = rows.try_emplace(offset, wanted).first->second;
      all = {std::min(all.first, wanted.first), std::max(all.last, wanted.last)};
    }
  }

  /// On an operand of `extent` rows, of which row i + step is this node's row i.
  [[nodiscard]] Demand moved(std::int64_t step, std::int64_t extent, bool around = false) const {
    Demand inner{.wraps = wraps || around, .bounded = bounded};
    for (const auto& [offset, wanted] : rows) {
      const Rows found{around ? 0 : std::max<std::int64_t>(wanted.first + step, 0),
                       around ? extent - 1 : std::min(wanted.last + step, extent - 1)};
      if (found.first <= found.last) inner.rows[offset + step] = found;
    }
    return inner;
  }
};

Demand demand_on(const Graph& graph, const Node& node, int operand, const Demand& demand, std::int64_t root_rows) {
  const Shape& shape = graph.type(node.operands[operand]).shape;
  Demand any_row{.bounded = false};
  if (shape.empty() || shape.size() != node.type().shape.size()) return any_row;
  if ((moved_axes(graph, node, operand) & axis_bit(shape, 0)) == 0) return demand;
  const std::int64_t extent = shape[0];
  switch (node.op) {
    case Op::slice: return node.get<Slice>().step == 1 ? demand.moved(node.get<Slice>().start, extent) : any_row;
    case Op::pad: return demand.moved(-node.get<Pad>().before, extent);
    case Op::shift: {
      const auto& [axis, offset, wrap] = node.get<Shift>();
      if (!wrap) return demand.moved(offset, extent);
      return extent == root_rows ? demand.moved(floor_mod(offset + extent / 2, extent) - extent / 2, extent, true)
                                 : any_row;
    }
    case Op::concatenate: {
      std::int64_t start = 0;
      for (const Value earlier : first(node.operands, operand)) start += graph.type(earlier).shape[0];
      return demand.moved(-start, extent);
    }
    default: return any_row;
  }
}

}  // namespace

std::map<int, Halo> infer_halos(const Graph& graph, const std::vector<int>& roots,
                                const std::function<bool(int node)>& is_stored) {
  const Shape& shape = graph.nodes[roots[0]].type().shape;
  const std::int64_t rows = shape.empty() ? 1 : shape[0];
  // Users come off this map before their operands, so each node is seen once, with all its uses known.
  std::map<int, Demand, std::greater<>> pending;
  for (const int root : roots) pending[root].rows[0] = {0, rows - 1};
  std::map<int, Halo> halos;
  while (!pending.empty()) {
    const auto entry = pending.extract(pending.begin());
    const Demand& demand = entry.mapped();
    if (is_stored(entry.key())) {
      const bool bounded = demand.bounded && !demand.rows.empty();
      halos[entry.key()] = bounded ? Halo{demand.rows.begin()->first, demand.rows.rbegin()->first, demand.wraps}
                                   : Halo{.bounded = false};
      continue;
    }
    const Node& node = graph.nodes[entry.key()];
    for (int i = 0; i < node.operands.size(); ++i) {
      pending[node.operands[i].node].add(demand_on(graph, node, i, demand, rows));
    }
  }
  return halos;
}

}  // namespace wholestep::passes
