#include "passes/derivatives/transpose.h"

#include "ir/rewrite.h"
#include "passes/analysis/dependence.h"

namespace wholestep::passes {
namespace {

using namespace ir;

std::string_view adjoint_label(std::string_view label) {
  return intern(label.empty() ? "adjoint" : "adjoint " + std::string(label));
}

Cotangents transpose_op(Builder& builder, const Node& node, const Mask& linear, Value cotangent) {
  Cotangents terms(linear.size());
  // From the last, so that the part of an update is read before it is cleared, which can then be done in place.
  for (int i = static_cast<int>(linear.size()); i-- > 0;) {
    if (!linear[i]) continue;
    const auto rule =
        is_inexact(builder.type(node.operands[i]).dtype) ? rules(node.op).derivatives.transpose : not_linear;
    const Tangent term = rule({builder, node, linear, cotangent}, i);
    if (!term) reject_nonlinear(node);
    terms[i] = {*term};
  }
  return terms;
}

// With v as the cotangent, the node's part in the total is <v, L(x)'c> = <L(x) v, c>. So the cotangent of c is the
// body itself at v, and that of x is the transpose of the body in x, applied to c.
Cotangents transpose_again(Builder& builder, const Node& node, const Mask& linear, const Tangents& cotangents) {
  const Graph& body = *node.regions[0];
  const Mask& marked = node.get<Linear>().parameters;
  const std::size_t fixed_count = linear.size() - body.results.size();
  const Values arguments = region_arguments(node, or_zeros(builder, cotangents, node.types));

  Tangents known;
  for (std::size_t i = fixed_count; i < linear.size(); ++i) known.push_back(linear[i] ? Tangent() : node.operands[i]);
  const Mask varied = interleaved(marked, Mask(cotangents.size()), linear);
  const Cotangents of_fixed = selected(transpose(builder, body, varied, arguments, known), inverted(marked));
  return joined(of_fixed, one_each(inline_graph(builder, body, arguments)));
}

Cotangents transpose_solve(Builder& builder, Node node, const Mask& linear, const Tangent& cotangent) {
  if (!cotangent || any(after(linear, 2))) reject_nonlinear(node);
  const auto transposed_matrix = [&](Builder& inner, const Values& in) {
    return inner.insert({.op = Op::transposed,
                         .operands = joined(after(in, 1), first(in, 1)),
                         .attributes = Linear{joined(Mask{true}, Mask(in.size() - 1))},
                         .regions = {node.regions[0]},
                         .origin = builder.origin});
  };
  node.regions = {make_region(build(builder.types(node.operands), transposed_matrix)), node.regions[2],
                  node.regions[1]};
  node.operands = joined(Values{*cotangent, builder.zeros(node.type())}, after(node.operands, 2));
  Cotangents terms(linear.size());
  terms[0] = first(builder.insert(std::move(node)), 1);
  return terms;
}

Cotangents transpose_node(Builder& builder, const Node& node, const Mask& linear, const Tangents& cotangents) {
  if (node.regions.empty()) return transpose_op(builder, node, linear, *cotangents[0]);
  if (node.op == Op::transposed) return transpose_again(builder, node, linear, cotangents);
  if (node.op == Op::solve) return transpose_solve(builder, node, linear, cotangents[0]);
  return transpose_control(builder, node, linear, cotangents);
}

}  // namespace

Cotangents transpose(Builder& builder, const Graph& graph, const Mask& linear, const Values& arguments,
                     const Tangents& cotangents) {
  // The whole graph is copied for its coefficients. The copies of its linear part are left dead.
  const ValueMap known = inline_nodes(builder, graph, arguments);
  const Dependence is_linear(graph, linear, Through::everything);
  std::vector<Cotangents> terms = mapped(graph.nodes, [](const Node& node) { return Cotangents(node.types.size()); });
  const auto add = [&](Value value, const Values& more) {
    Values& list = terms[value.node][value.result];
    if (is_linear[value]) list.insert(list.end(), more.begin(), more.end());
  };
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    if (cotangents[i]) add(graph.results[i], {*cotangents[i]});
  }

  for (int id = graph.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (node.op == Op::parameter || std::ranges::all_of(terms[id], &Values::empty)) continue;
    builder.origin = {node.origin.file, node.origin.line, adjoint_label(node.origin.label)};
    Tangents sums;
    for (std::size_t i = 0; i < node.types.size(); ++i) {
      sums.push_back(terms[id][i].empty() ? Tangent() : sum_terms(builder, terms[id][i], node.types[i]));
    }
    const Cotangents of_operands = transpose_node(builder, known(node), is_linear.of(node.operands), sums);
    for (std::size_t i = 0; i < node.operands.size(); ++i) add(node.operands[i], of_operands[i]);
  }
  return mapped(graph.parameters, [&](Value parameter) { return terms[parameter.node][0]; });
}

Values region_arguments(const Node& transposed, const Values& values) {
  return interleaved(transposed.get<Linear>().parameters, values, transposed.operands);
}

void reject_nonlinear(const Node& node) {
  reject(node,
         "this is not linear in the tangent, so the custom rule, matrix or preconditioner that it is in has no "
         "transpose; a custom_vjp rule is transposed by forward mode, and the others by reverse mode");
}

}  // namespace wholestep::passes
