#include <wholestep/derivatives.h>

#include "frontends/cpp/trace.h"
#include "ir/rewrite.h"
#include "passes/derivatives/derivatives.h"
#include "passes/pipeline.h"
#include "passes/simplification/simplification.h"

namespace wholestep {

Mode choose_mode(std::int64_t inputs, std::int64_t outputs) {
  return static_cast<double>(inputs) < 1.8 * static_cast<double>(outputs) ? Mode::forward : Mode::reverse;
}

namespace detail {
namespace {

using ir::Mask;
using passes::Purpose;

Mask have_derivatives(const std::vector<ir::Type>& types) {
  return ir::mapped(types, [](const ir::Type& type) { return ir::is_inexact(type.dtype); });
}

/// Whether a custom rule is being recorded. Reverse mode may later transpose whatever that does.
thread_local bool in_rule = false;

Closure record_rule(const std::vector<ir::Type>& parameters, const Body& rule, Location where) {
  struct Scope {
    bool before = std::exchange(in_rule, true);
    ~Scope() { in_rule = before; }
  } const scope;
  return record(parameters, rule, where);
}

/// A function that has been recorded and linearised at a point.
struct Linearised {
  /// The point, and then what the function captures.
  Leaves arguments;
  /// Of the point.
  Mask active;
  ir::Graph graph;

  Linearised(const Body& function, const Leaves& point, Purpose purpose, Location where)
      : active(have_derivatives(types_of(point))) {
    if (!ir::any(active))
      reject(where, "derivative", "the argument has no real or complex tensor; write 3.0, say, for 3");
    const Closure closure = record(types_of(point), function, where);
    arguments = ir::joined(point, closure.captured);
    graph = passes::linearise(passes::prepare_for_derivatives(closure.graph),
                              ir::joined(active, Mask(closure.captured.size())), purpose);
  }

  [[nodiscard]] std::size_t result_count() const { return graph.results.size() / 2; }
};

Leaves zeros_of(const std::vector<ir::Type>& types, Location where) {
  return ir::mapped(types, [&](const ir::Type& type) { return zeros(type.shape, type.dtype, where); });
}

/// Tangents or cotangents for the values of these types that have any. A lower precision or a real type is widened.
Leaves fitted(std::string_view function, std::string_view role, const Leaves& given, const std::vector<ir::Type>& types,
              Location where) {
  if (given.size() != types.size()) {
    reject(where, function, fmt::format("the {} has {} tensors, and should have {}", role, given.size(), types.size()));
  }
  Leaves converted;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!ir::is_inexact(types[i].dtype)) continue;
    if (given[i].shape() != types[i].shape || (ir::is_complex(given[i].dtype()) && !ir::is_complex(types[i].dtype))) {
      reject(where, function,
             fmt::format("tensor {} of the {} is {}, and should be {}", i + 1, role, to_string(given[i].state()->type),
                         to_string(types[i])));
    }
    converted.push_back(astype({given[i], where}, types[i].dtype));
  }
  return converted;
}

/// Applies the transpose of a graph in its marked parameters.
Leaves apply_transposed(const ir::Region& graph, const Mask& linear, const Leaves& fixed, const Leaves& cotangents,
                        Location where) {
  return apply({.op = ir::Op::transposed, .attributes = ir::Linear{linear}, .regions = {graph}},
               ir::joined(fixed, cotangents), where);
}

/// The forward rule whose transpose is the given reverse rule.
Body forward_rule_from(const Body& reverse_rule, const std::vector<ir::Type>& arguments,
                       const std::vector<ir::Type>& results, Location where) {
  const auto checked = [&](const Leaves& in) {
    return fitted("custom_vjp", "rule's result", reverse_rule(in), arguments, where);
  };
  const Closure pullback = record_rule(ir::joined(arguments, results, results), checked, where);
  const std::size_t known = arguments.size() + results.size();
  const Mask linear = ir::joined(Mask(known), Mask(results.size(), true), Mask(pullback.captured.size()));
  return [=](const Leaves& in) {
    return apply_transposed(ir::make_region(pullback.graph), linear,
                            ir::joined(ir::first(in, known), pullback.captured),
                            ir::selected(ir::after(in, known), have_derivatives(arguments)), where);
  };
}

}  // namespace

std::pair<Leaves, Leaves> jvp(const Body& function, const Leaves& point, const Leaves& direction, Location where) {
  const Leaves tangents = fitted("jvp", "direction", direction, types_of(point), where);
  const Linearised f(function, point, in_rule ? Purpose::transposition : Purpose::evaluation, where);
  const Leaves both = replay({f.graph}, ir::joined(f.arguments, tangents), where);
  return {ir::first(both, f.result_count()), ir::after(both, f.result_count())};
}

std::pair<Leaves, Body> vjp(const Body& function, const Leaves& point, Location where) {
  const Linearised f(function, point, Purpose::transposition, where);
  const std::vector<ir::Type> inputs = types_of(point);
  const std::size_t count = f.result_count();
  const Leaves unused = zeros_of(ir::selected(inputs, f.active), where);
  const Leaves results = replay({passes::keep_results(f.graph, ir::joined(Mask(count, true), Mask(count)))},
                                ir::joined(f.arguments, unused), where);

  const std::vector<ir::Type> outputs = types_of(results);
  const ir::Region tangent_map =
      ir::make_region(passes::keep_results(f.graph, ir::joined(Mask(count), have_derivatives(outputs))));
  const Mask linear = ir::joined(Mask(f.arguments.size()), Mask(unused.size(), true));
  return {results, [=, arguments = f.arguments, active = f.active](const Leaves& cotangents) {
            const Leaves seeds = fitted("vjp", "cotangent", cotangents, outputs, where);
            return ir::interleaved(active, apply_transposed(tangent_map, linear, arguments, seeds, where),
                                   zeros_of(ir::selected(inputs, ir::inverted(active)), where));
          }};
}

std::pair<Leaves, Leaves> value_and_grad(const Body& function, const Leaves& point, Location where) {
  const auto objective = [&](const Leaves& x) {
    Leaves results = function(x);
    if (results.empty() || results[0].ndim() != 0 || !ir::is_float(results[0].dtype())) {
      reject(where, "grad",
             fmt::format("the function must return a real scalar, not {}; vjp and jacrev take other results",
                         results.empty() ? "nothing" : to_string(results[0].state()->type)));
    }
    // What comes along with the scalar need not be finite, nor have a derivative.
    for (std::size_t i = 1; i < results.size(); ++i) results[i] = stop_gradient(results[i]);
    return results;
  };
  const auto [results, pullback] = vjp(objective, point, where);
  Leaves seeds = zeros_of(types_of(results), where);
  seeds[0] = literal(1, results[0].dtype());
  return {results, pullback(seeds)};
}

bool has_reverse_rule(const Body& function, const Leaves& point, Location where) {
  const auto is_transposed = [](const ir::Node& node) { return node.op == ir::Op::transposed; };
  return ir::contains(record(types_of(point), function, where).graph, [&](const ir::Node& node) {
    return node.op == ir::Op::custom && ir::contains(*node.regions[1], is_transposed);
  });
}

Tensor stop_gradient(const Tensor& x) { return apply(ir::Op::stop_gradient, {x}, {}, {}); }

Leaves checkpoint(const Body& function, const Leaves& arguments, Location where) {
  Closure closure = record(types_of(arguments), function, where);
  return apply({.op = ir::Op::checkpoint, .regions = {ir::make_region(std::move(closure.graph))}},
               ir::joined(arguments, closure.captured), where);
}

Leaves with_rule(const Body& function, Mode mode, const Body& rule, const Leaves& arguments, Location where) {
  const std::vector<ir::Type> inputs = types_of(arguments);
  const Closure body = record(inputs, function, where);
  const std::vector<ir::Type> outputs = body.graph.types(body.graph.results);
  const Body forward_rule = mode == Mode::forward ? rule : forward_rule_from(rule, inputs, outputs, where);
  const auto checked = [&](const Leaves& in) {
    const Mask active = have_derivatives(outputs);
    return ir::interleaved(active, fitted("custom_jvp", "rule's result", forward_rule(in), outputs, where),
                           zeros_of(ir::selected(outputs, ir::inverted(active)), where));
  };
  const Closure tangents = record_rule(ir::joined(inputs, outputs, inputs), checked, where);

  // Both regions take the arguments, and then all that either has captured.
  const Leaves operands = ir::joined(arguments, body.captured, tangents.captured);
  const std::size_t of_body = body.graph.parameters.size();
  const auto call_body = [&](ir::Builder& builder, const ir::Values& in) {
    return ir::inline_graph(builder, body.graph, in);
  };
  const auto call_rule = [&](ir::Builder& builder, const ir::Values& in) {
    const ir::Values captured = ir::after(ir::first(in, operands.size()), of_body);
    return ir::inline_graph(builder, tangents.graph,
                            ir::joined(ir::first(in, inputs.size()), ir::after(in, operands.size()), captured));
  };
  return apply({.op = ir::Op::custom,
                .attributes = ir::Position{static_cast<int>(inputs.size())},
                .regions = {ir::make_region(ir::build(types_of(operands), call_body)),
                            ir::make_region(ir::build(ir::joined(types_of(operands), outputs, inputs), call_rule))}},
               operands, where);
}

}  // namespace detail
}  // namespace wholestep
