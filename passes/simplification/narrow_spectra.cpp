#include "passes/simplification/simplification.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "ir/rewrite.h"
#include "passes/analysis/access.h"

// Three walks. The first finds where each value may be other than zero, which is its support. The second finds where
// it is also needed. The third computes each there alone.

namespace wholestep::passes {
namespace {

using namespace ir;

/// Fewer zeros than this fraction of an axis are more likely to be a boundary than a mask.
constexpr std::int64_t least_zeros_in = 8;

/// The first `head` and the last `tail` entries of an axis. All of it is the head alone.
struct ModeBand {
  std::int64_t head = 0;
  std::int64_t tail = 0;

  [[nodiscard]] std::int64_t size() const { return head + tail; }
  friend bool operator==(const ModeBand&, const ModeBand&) = default;
};
using Bands = std::vector<ModeBand>;

Bands whole(const Type& type) {
  return mapped(type.shape, [](std::int64_t extent) { return ModeBand{extent}; });
}

ModeBand hull(ModeBand a, ModeBand b, std::int64_t extent) {
  const ModeBand both{std::max(a.head, b.head), std::max(a.tail, b.tail)};
  return both.size() >= extent ? ModeBand{extent} : both;
}

/// Or either one, where the head of one reaches the tail of the other.
ModeBand overlap(ModeBand a, ModeBand b, std::int64_t extent) {
  if (a.head + b.tail > extent || a.head == extent) return b;
  if (b.head + a.tail > extent || b.head == extent) return a;
  return {std::min(a.head, b.head), std::min(a.tail, b.tail)};
}

/// A value that is held in some bands, as one that is held in others. What it lacks is zero.
Value refitted(Builder& b, Value x, const Shape& shape, const Bands& from, const Bands& to) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (from[axis] == to[axis]) continue;
    const auto& [head, tail] = from[axis];
    const std::int64_t n = shape[axis];
    Values parts;
    const auto add_range = [&](std::int64_t start, std::int64_t end) {
      const std::int64_t gap = std::clamp(head, start, end);
      const std::int64_t last = std::clamp(n - tail, gap, end);
      if (gap > start) parts.push_back(b.slice(x, axis, start, gap - start));
      if (last > gap) parts.push_back(b.zeros({b.type(x).dtype, with_extent(b.type(x).shape, axis, last - gap)}));
      if (end > last) parts.push_back(b.slice(x, axis, last - n + head + tail, end - last));
    };
    add_range(0, to[axis].head);
    add_range(n - to[axis].tail, n);
    x = parts.size() == 1 ? parts[0] : b.add(Op::concatenate, parts, Along{axis});
  }
  return x;
}

class SpectrumNarrower {
 public:
  SpectrumNarrower(const Graph& graph, const std::vector<Bands>& parameters)
      : graph_(graph), support_(graph.nodes.size()) {
    for (int id = 0; id < graph.size(); ++id) {
      const Node& node = graph.nodes[id];
      support_[id] = node.op == Op::scan ? support_of_state(node, inputs_of(node)) : mapped(node.types, whole);
      if (node.op == Op::parameter) support_[id] = {parameters[node.get<Position>().index]};
      for (int axis = 0; has_rules(node) && axis < node.type().rank(); ++axis)
        support_[id][0][axis] = support_along(node, axis);
    }
  }

  struct Narrowed {
    Graph graph;
    std::vector<Bands> parameters;
  };

  /// The first `fixed` parameters are taken on all their support, and the others only where they are needed.
  Narrowed build(const std::vector<Bands>& results, std::size_t fixed) && {
    held_ = mapped(graph_.nodes, [](const Node& node) {
      return mapped(node.types, [](const Type& type) { return Bands(type.rank()); });
    });
    for (std::size_t i = 0; i < results.size(); ++i) need(graph_.results[i], results[i]);
    for (const Value parameter : first(graph_.parameters, fixed)) need(parameter, whole(graph_.type(parameter)));
    for (int id = graph_.size(); id-- > 0;) settle(id);

    Builder b;
    ValueMap map(graph_);
    const auto as = [&](Value x, const Bands& bands) {
      return refitted(b, map(x), graph_.type(x).shape, held(x), bands);
    };
    for (const Value x : graph_.parameters)
      map.set(x, b.parameter({graph_.type(x).dtype, mapped(held(x), std::mem_fn(&ModeBand::size))}));
    for (int id = 0; id < graph_.size(); ++id) {
      const Node& old = graph_.nodes[id];
      if (old.op == Op::parameter) continue;
      auto& [node, operands, computed] = rewritten_.at(id);
      b.origin = old.origin;
      for (int i = 0; i < operands.size(); ++i) node.operands[i] = as(old.operands[i], operands[i]);
      Values values = b.insert(std::move(node));
      for (int i = 0; i < values.size(); ++i)
        values[i] = refitted(b, values[i], old.types[i].shape, computed[i], held_[id][i]);
      map.set(id, values);
    }
    Values returned;
    for (std::size_t i = 0; i < results.size(); ++i) returned.push_back(as(graph_.results[i], results[i]));
    return {std::move(b).finish(returned), mapped(graph_.parameters, [&](Value x) { return held(x); })};
  }

  /// The support of what a scan's body takes.
  [[nodiscard]] std::vector<Bands> inputs_of(const Node& scan) const {
    return mapped(after(scan.operands, 1), [&](Value x) { return support(x); });
  }

  /// That of the first state, widened until no step widens it.
  [[nodiscard]] static std::vector<Bands> support_of_state(const Node& scan, std::vector<Bands> inputs) {
    const Graph& body = *scan.regions[0];
    const auto is_whole = [&] { return first(inputs, body.results.size()) == mapped(scan.types, whole); };
    for (std::vector<Bands> before; before != inputs && !is_whole();) {
      before = inputs;
      const SpectrumNarrower step(body, before);
      for (std::size_t i = 0; i < body.results.size(); ++i)
        widen(inputs[i], step.support(body.results[i]), scan.types[i].shape);
    }
    return first(inputs, body.results.size());
  }

 private:
  /// A node that takes its operands, and gives its results, in some bands.
  struct Rewritten {
    Node node;
    std::vector<Bands> operands;
    std::vector<Bands> results;
  };

  [[nodiscard]] const Bands& support(Value x) const { return support_[x.node][x.result]; }
  [[nodiscard]] const Bands& held(Value x) const { return held_[x.node][x.result]; }

  static bool has_rules(const Node& node) {
    const bool is_plain_view = family(node.op) == Family::view && node.op != Op::gather && node.op != Op::dynamic_slice;
    return (is_plain_view || family(node.op) == Family::elementwise || node.op == Op::reduce || node.op == Op::fft) &&
           node.type().size() > 0;
  }

  /// The axis of an operand that runs along one of the result, if any.
  [[nodiscard]] std::optional<int> axis_in(const Node& node, Value x, int axis) const {
    const Shape& from = graph_.type(x).shape;
    const int source = axis == own_axis(node) ? no_axis : source_axis(node, from, axis);
    return source != no_axis && from[source] == node.type().shape[axis] ? std::optional(source) : std::nullopt;
  }

  [[nodiscard]] bool is_zero(Value x) const {
    const Node& node = graph_.node(x);
    if (node.op == Op::broadcast) return is_zero(node.operands[0]);
    return node.op == Op::constant && !node.get<Literal>().value.item<bool>();
  }

  [[nodiscard]] ModeBand support_along(const Node& node, int axis) const {
    const std::int64_t n = node.type().shape[axis];
    const auto extent = [&](int i) { return graph_.type(node.operands[i]).shape[axis]; };
    if (axis == own_axis(node)) {
      ModeBand band{n};
      if (node.op == Op::pad && node.get<Pad>().before == 0) band = {extent(0)};
      if (node.op == Op::concatenate && node.operands.size() <= 3 && node.operands.size() > 1 &&
          is_zero(node.operands[1]))
        band = {extent(0), n - extent(0) - extent(1)};
      return band.head > 0 && (n - band.size()) * least_zeros_in >= n ? band : ModeBand{n};
    }
    const auto of = [&](Value x) {
      const std::optional<int> source = axis_in(node, x, axis);
      return source ? support(x)[*source] : ModeBand{n};
    };
    const Op op = node.op;
    // Only between modes is a product with zero taken to be zero, whatever the other factor holds.
    if (is_complex(node.type().dtype) && op == Op::multiply)
      return overlap(of(node.operands[0]), of(node.operands[1]), n);
    if (is_complex(node.type().dtype) && op == Op::divide) return of(node.operands[0]);
    const bool keeps_zeros = family(op) != Family::elementwise || op == Op::add || op == Op::subtract ||
                             op == Op::negate || op == Op::convert || op == Op::complex || op == Op::real ||
                             op == Op::imag || op == Op::conjugate;
    if (!keeps_zeros) return {n};
    ModeBand band;
    for (const Value x : node.operands) band = is_zero(x) ? band : hull(band, of(x), n);
    return band.head > 0 ? band : ModeBand{n};
  }

  static void widen(Bands& bands, const Bands& more, const Shape& shape) {
    for (std::size_t axis = 0; axis < bands.size(); ++axis) bands[axis] = hull(bands[axis], more[axis], shape[axis]);
  }

  void need(Value x, const Bands& bands) { widen(held_[x.node][x.result], bands, graph_.type(x).shape); }

  /// All the users of the node have said what they need.
  void settle(int id) {
    const Node& node = graph_.nodes[id];
    for (std::size_t i = 0; i < node.types.size(); ++i) {
      for (int axis = 0; axis < node.types[i].rank(); ++axis) {
        ModeBand& band = held_[id][i][axis];
        band = band.head == 0 ? support_[id][i][axis] : overlap(band, support_[id][i][axis], node.types[i].shape[axis]);
      }
    }
    if (node.op == Op::parameter) return;
    Rewritten& next = rewritten_[id] = {node, mapped(graph_.types(node.operands), whole), mapped(node.types, whole)};
    if (node.op == Op::scan) narrow_scan(next, support_[id]);
    if (has_rules(node)) narrow_lines(next, held_[id][0]);
    for (std::size_t i = 0; i < node.operands.size(); ++i) need(node.operands[i], next.operands[i]);
  }

  void narrow_scan(Rewritten& scan, const std::vector<Bands>& state) const {
    const std::vector<Bands> others = after(inputs_of(scan.node), state.size());
    Narrowed body = SpectrumNarrower(*scan.node.regions[0], joined(state, others)).build(state, state.size());
    scan.node.regions = {make_region(std::move(body.graph))};
    scan.operands = joined(first(scan.operands, 1), body.parameters);
    scan.results = state;
  }

  void narrow_lines(Rewritten& next, const Bands& wanted) const {
    const Node old = next.node;
    for (int axis = 0; axis < wanted.size(); ++axis) {
      if (axis == own_axis(old) || (old.op == Op::reshape && !axis_in(old, old.operands[0], axis))) continue;
      next.results[0][axis] = wanted[axis];
      for (std::size_t i = 0; i < old.operands.size(); ++i) {
        if (const std::optional<int> source = axis_in(old, old.operands[i], axis))
          next.operands[i][*source] = wanted[axis];
      }
    }
    if (old.op == Op::broadcast || old.op == Op::reshape)
      std::get<Target>(next.node.attributes).type.shape = mapped(next.results[0], std::mem_fn(&ModeBand::size));
    auto* const fft = std::get_if<Fft>(&next.node.attributes);
    if (fft == nullptr || fft->modes() != fft->all_modes() || fft->tail != 0) return;
    const ModeBand band = (fft->inverse ? support(old.operands[0]) : wanted)[fft->axis];
    if (fft->real && band.tail != 0) return;
    (fft->inverse ? next.operands : next.results)[0][fft->axis] = band;
    fft->head = band.head;
    fft->tail = band.tail;
  }

  const Graph& graph_;
  /// For each result of each node. `held_` is first where it is needed, and then where it is computed.
  std::vector<std::vector<Bands>> support_;
  std::vector<std::vector<Bands>> held_;
  std::map<int, Rewritten> rewritten_;
};

/// If zeros reach no inverse transform, they are soon filled in again, and that costs more than they save.
bool saves_work(const Graph& narrowed, const Graph& graph) {
  const auto inverse_modes = [](const Graph& of) {
    std::int64_t total = 0;
    const auto count = [&](const Node& node) {
      if (node.op == Op::fft && node.get<Fft>().inverse) total += node.get<Fft>().modes();
      return false;
    };
    std::ignore = contains(of, count);
    return total;
  };
  return inverse_modes(narrowed) < inverse_modes(graph);
}

std::vector<Bands> whole_of(const Graph& graph, const Values& values) { return mapped(graph.types(values), whole); }

/// For whole arguments that are zero outside some bands.
Graph narrowed_within(const Graph& graph, const std::vector<Bands>& bands) {
  const Graph narrowed = SpectrumNarrower(graph, bands).build(whole_of(graph, graph.results), bands.size()).graph;
  Builder b;
  Values arguments = mapped(graph.types(graph.parameters), [&](const Type& type) { return b.parameter(type); });
  for (std::size_t i = 0; i < bands.size(); ++i) {
    const Type type = b.type(arguments[i]);
    arguments[i] = refitted(b, arguments[i], type.shape, whole(type), bands[i]);
  }
  const Values results = inline_graph(b, narrowed, arguments);
  return std::move(b).finish(results);
}

Value is_zero_outside(Builder& b, Value x, const Bands& bands) {
  const Type type = b.type(x);
  const Value cleared = refitted(b, refitted(b, x, type.shape, whole(type), bands), type.shape, bands, whole(type));
  Value differences = b.convert(b.add(Op::logical_not, {b.add(Op::equal, {x, cleared})}), DType::float64);
  for (int axis = type.rank(); axis-- > 0;) differences = b.add(Op::reduce, {differences}, Reduce{axis, Op::add});
  return b.add(Op::equal, {b.reshape(differences, {}), b.constant(0, DType::float64)});
}

Graph alone(const Graph& graph, Node node) {
  Builder b;
  node.operands = mapped(graph.types(node.operands), [&](const Type& type) { return b.parameter(type); });
  const Values results = b.insert(std::move(node));
  return std::move(b).finish(results);
}

}  // namespace

Graph narrow_spectra(const Graph& graph) {
  Graph narrowed = narrowed_within(graph, whole_of(graph, graph.parameters));
  return saves_work(narrowed, graph) ? narrowed : graph;
}

Graph version_masked_scans(const Graph& graph) {
  const SpectrumNarrower known(graph, whole_of(graph, graph.parameters));
  return rewrite(graph, [&](Builder& b, const Node& node, int id) -> std::optional<Values> {
    if (node.op != Op::scan) return std::nullopt;
    const Node& scan = graph.nodes[id];
    const std::vector<Bands> given = known.inputs_of(scan);
    // The narrowest support that the steps keep is the one to which they widen a single mode.
    std::vector<Bands> hoped = given;
    for (std::size_t i = 0; i < scan.types.size(); ++i) {
      if (is_complex(scan.types[i].dtype) && graph.node(scan.operands[1 + i]).op == Op::parameter)
        hoped[i] = Bands(scan.types[i].rank(), {1});
    }
    if (hoped == given) return std::nullopt;
    std::ranges::copy(SpectrumNarrower::support_of_state(scan, hoped), hoped.begin());
    Graph general = alone(graph, scan);
    Graph masked = narrowed_within(general, joined(std::vector<Bands>(1), hoped));
    if (hoped == given || !saves_work(masked, general)) return std::nullopt;
    Value fits = b.constant(Array::scalar(true));
    for (std::size_t i = 0; i < scan.types.size(); ++i) {
      if (hoped[i] != given[i])
        fits = b.add(Op::logical_and, {fits, is_zero_outside(b, node.operands[1 + i], hoped[i])});
    }
    return b.insert({.op = Op::cond,
                     .operands = joined(Values{fits}, node.operands),
                     .regions = {make_region(std::move(masked)), make_region(std::move(general))},
                     .origin = node.origin});
  });
}

}  // namespace wholestep::passes
