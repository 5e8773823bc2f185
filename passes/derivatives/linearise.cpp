#include "passes/derivatives/derivatives.h"

#include "ir/rewrite.h"
#include "ir/rules.h"
#include "passes/derivatives/guards.h"
#include "passes/derivatives/transpose.h"
#include "passes/simplification/simplification.h"

namespace wholestep::passes {
namespace {

using namespace ir;

struct Dual {
  Value primal;
  Tangent tangent;
};
using Duals = std::vector<Dual>;

Values primals(const Duals& duals) { return mapped(duals, std::mem_fn(&Dual::primal)); }
Mask have_tangents(const Duals& duals) {
  return mapped(duals, [](const Dual& x) { return x.tangent.has_value(); });
}

/// Regions take and return each value with its tangent, if it has one, just behind it. So state stays in front.
template <class Item>
std::vector<Item> with_tangents(const std::vector<Item>& items, const Mask& mask) {
  std::vector<Item> all;
  for (std::size_t i = 0; i < items.size(); ++i) all.insert(all.end(), mask[i] ? 2 : 1, items[i]);
  return all;
}

Duals paired(const Values& values, const Mask& mask) {
  auto next = values.begin();
  return mapped(mask, [&](bool has_tangent) { return Dual{*next++, has_tangent ? Tangent(*next++) : Tangent()}; });
}

/// A change of x that favours no direction: a chirp, which has every wavelength, as large as x and at least 1.
Value generic_change(Builder& b, Value x, std::size_t phase) {
  const Type type = b.type(x);
  const Value index = b.convert(b.add(Op::iota, {}, Target{{DType::int64, {type.size()}}}), DType::float64);
  const Value angle = b.add(Op::add, {b.add(Op::multiply, {index, index}), b.constant(2.0 * phase, DType::float64)});
  const Value chirp = b.convert(b.reshape(b.add(Op::cos, {angle}), type.shape), type.dtype);
  if (is_complex(type.dtype)) return chirp;
  const Value size = b.add(Op::abs, {b.add(Op::stop_gradient, {x})});
  return b.add(Op::multiply, {chirp, b.add(Op::maximum, {size, b.constant(1, type.dtype)})});
}

class Lineariser {
 public:
  Lineariser(Builder& builder, Purpose purpose, bool probing = false)
      : b_(builder), purpose_(purpose), probing_(probing) {}

  Duals run(const Graph& graph, const Duals& arguments, const Surroundings& outside) {
    const Dependence active(graph, have_tangents(arguments), Through::derivatives);
    const std::vector<Surroundings> surroundings = survey_surroundings(graph, active, outside);
    std::vector<Duals> images(graph.nodes.size());
    const auto lookup = [&](Value value) { return images[value.node][value.result]; };
    for (int id = 0; id < graph.size(); ++id) {
      const Node& node = graph.nodes[id];
      b_.origin = node.origin;
      images[id] = node.op == Op::parameter
                       ? Duals{arguments[node.get<Position>().index]}
                       : visit(node, mapped(node.operands, lookup), active.results_of(id), surroundings[id]);
    }
    return mapped(graph.results, lookup);
  }

  Values tangents_or_zeros(const Duals& duals) {
    return mapped(duals, [&](const Dual& x) { return x.tangent ? *x.tangent : b_.zeros(Type(b_.type(x.primal))); });
  }

 private:
  static Duals with_some_tangents(const Values& values, const Values& tangents, const Mask& active) {
    Duals duals;
    for (std::size_t i = 0; i < values.size(); ++i) duals.push_back({values[i], active[i] ? tangents[i] : Tangent()});
    return duals;
  }

  Values unpaired(const Duals& duals, const Mask& mask) {
    Values values;
    for (std::size_t i = 0; i < duals.size(); ++i) {
      values.push_back(duals[i].primal);
      if (mask[i]) values.push_back(tangents_or_zeros({duals[i]})[0]);
    }
    return values;
  }

  Duals visit(Node node, const Duals& operands, const Mask& active, const Surroundings& surroundings) {
    node.operands = primals(operands);
    if (node.op == Op::probe && probing_)
      return {{is_inexact(node.type().dtype) ? tangents_or_zeros(operands)[0] : node.operands[0]}};
    if (!any(active)) return paired(b_.insert(node), active);
    if (node.op == Op::custom) return custom(node, operands, active);
    if (node.op == Op::probed) return probed(node, operands, surroundings);
    if (node.op == Op::solve) return solve(node, operands, active, surroundings);
    if (node.op == Op::transposed) return transposed(node, operands, surroundings);
    if (node.op == Op::while_loop && purpose_ == Purpose::transposition) {
      const Node scan = as_scan(b_, node);
      return control_flow(scan, joined(Duals{{scan.operands[0]}}, operands), surroundings);
    }
    if (node.is_control_flow()) return control_flow(node, operands, surroundings);

    const Value result = b_.insert(node)[0];
    const Tangent tangent = rules(node.op).derivatives.tangent(
        {b_, node, result, mapped(operands, std::mem_fn(&Dual::tangent)), needs_guard(node, surroundings)});
    return {{result, b_.broadcast(*tangent, node.type().shape)}};
  }

  [[nodiscard]] Region joint_region(const Graph& region, const Mask& parameters, const Mask& results,
                                    const Surroundings& surroundings) const {
    const auto body = [&](Builder& builder, const Values& in) {
      Lineariser inside(builder, purpose_, probing_);
      return inside.unpaired(inside.run(region, paired(in, parameters), surroundings), results);
    };
    return make_region(build(with_tangents(region.types(region.parameters), parameters), body));
  }

  Duals control_flow(const Node& node, const Duals& operands, const Surroundings& surroundings) {
    const Spread spread = spread_in(node, have_tangents(operands), Through::derivatives);
    Node joint = node;
    joint.operands = unpaired(operands, joined(Mask(node.first_region_operand()), spread.parameters));
    for (std::size_t r = 0; r < node.regions.size(); ++r) {
      const bool is_test = node.op == Op::while_loop && r == 0;
      joint.regions[r] = joint_region(*node.regions[r], spread.parameters, is_test ? Mask{false} : spread.results,
                                      is_test ? Surroundings{{false}} : inside_of(node, surroundings));
    }
    return paired(b_.insert(std::move(joint)), spread.results);
  }

  Duals custom(const Node& node, const Duals& operands, const Mask& active) {
    const int covered = node.get<Position>().index;
    if (any(have_tangents(after(operands, covered)))) {
      reject(node.origin, "custom rule",
             "the function or its rule captures a tensor that is being differentiated; pass it in the argument");
    }
    const Values results = b_.insert(node);
    const Values inputs = joined(node.operands, results, tangents_or_zeros(first(operands, covered)));
    return with_some_tangents(results, inline_graph(b_, *node.regions[1], inputs), active);
  }

  // The region is differentiated twice. The first time, its tangents only feed its probes, and so become part of it.
  Duals probed(const Node& node, const Duals& operands, const Surroundings& surroundings) {
    const Graph& region = *node.regions[0];
    const auto with_probes = [&](Builder& builder, const Values& in) {
      Duals seeded;
      for (std::size_t i = 0; i < in.size(); ++i) {
        seeded.push_back({in[i], operands[i].tangent ? generic_change(builder, in[i], i) : Tangent()});
      }
      return primals(Lineariser(builder, Purpose::evaluation, true).run(region, seeded, {Mask(node.types.size())}));
    };
    const Graph whole = remove_dead_code(build(region.types(region.parameters), with_probes, node.origin));
    return run(whole, operands, inside_of(node, surroundings));
  }

  // From A x = b it follows that A dx = db - dA x.
  Duals solve(Node node, Duals operands, const Mask& active, const Surroundings& surroundings) {
    const Values results = b_.insert(node);
    const Value zeros = b_.zeros(node.type());
    Value change = operands[0].tangent.value_or(zeros);
    operands[0] = {results[0]};
    operands[1] = {zeros};
    const Tangent of_matrix = run(*node.regions[0], operands, inside_of(node, surroundings))[0].tangent;
    b_.origin = node.origin;
    if (of_matrix) change = b_.add(Op::subtract, {change, *of_matrix});
    node.operands = joined(Values{change, zeros}, after(node.operands, 2));
    Values tangents = mapped(node.types, [&](const Type& type) { return b_.zeros(type); });
    if (change != zeros) tangents[0] = b_.insert(std::move(node))[0];
    return with_some_tangents(results, tangents, active);
  }

  // The body is r = L(x) t, and the node computes L'c, where ' is the adjoint. Its linearisation has the further result
  // dr = dL t + L dt. Transposing that, with dc for r and c for dr, gives dL'c + L'dc for t, and L'c for dt.
  Duals transposed(const Node& node, const Duals& operands, const Surroundings& surroundings) {
    const Graph& body = *node.regions[0];
    const Mask& linear = node.get<Linear>().parameters;
    const std::size_t fixed_count = operands.size() - body.results.size();
    const Duals fixed = first(operands, fixed_count);
    const Mask active = interleaved(linear, Mask(node.types.size(), true), have_tangents(fixed));

    Node joint = node;
    joint.attributes = Linear{with_tangents(linear, active)};
    joint.regions = {joint_region(body, active, Mask(body.results.size(), true), inside_of(node, surroundings))};
    joint.operands = unpaired(fixed, have_tangents(fixed));
    for (const Dual& cotangent : after(operands, fixed_count)) {
      joint.operands.insert(joint.operands.end(), {tangents_or_zeros({cotangent})[0], cotangent.primal});
    }
    const Values both = b_.insert(std::move(joint));
    // A transpose must see which results are free of the new tangents, so for that they come from a node of their own.
    const Values apart = purpose_ == Purpose::transposition ? b_.insert(node) : Values();
    Duals results;
    for (std::size_t i = 0; i < node.types.size(); ++i) {
      results.push_back({apart.empty() ? both[2 * i + 1] : apart[i], both[2 * i]});
    }
    return results;
  }

  Builder& b_;
  Purpose purpose_;
  /// Whether the tangents are those that probes show.
  bool probing_;
};

}  // namespace

Graph linearise(const Graph& graph, const Mask& active, Purpose purpose) {
  const Types types = graph.types(graph.parameters);
  return build(joined(types, selected(types, active)), [&](Builder& builder, const Values& in) {
    Duals arguments;
    auto next_tangent = in.begin() + std::ssize(types);
    for (std::size_t i = 0; i < types.size(); ++i)
      arguments.push_back({in[i], active[i] ? *next_tangent++ : Tangent()});
    Lineariser lineariser(builder, purpose);
    const Duals results = lineariser.run(graph, arguments, {Mask(graph.results.size(), true)});
    return joined(primals(results), lineariser.tangents_or_zeros(results));
  });
}

}  // namespace wholestep::passes
