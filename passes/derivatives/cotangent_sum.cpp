#include "passes/derivatives/cotangent_sum.h"

#include <map>
#include <numeric>

namespace wholestep::passes {
namespace {

using namespace ir;

/// Joins the terms that are parts among zeros, wherever some of them fill an axis exactly.
Values with_parts_joined(Builder& builder, const Values& terms) {
  std::multimap<std::pair<int, std::int64_t>, std::size_t> parts;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Node& node = builder.node(terms[i]);
    if (node.op == Op::pad && builder.type(node.operands[0]).size() > 0)
      parts.insert({{node.get<Pad>().axis, node.get<Pad>().before}, i});
  }
  Values wholes;
  Mask is_left(terms.size(), true);
  const Shape shape = builder.type(terms[0]).shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    while (parts.contains({axis, 0})) {
      std::vector<std::size_t> taken;
      Values row;
      std::int64_t end = 0;
      while (const auto part = parts.extract({axis, end})) {
        taken.push_back(part.mapped());
        row.push_back(builder.node(terms[part.mapped()]).operands[0]);
        end += builder.type(row.back()).shape[axis];
      }
      if (end != shape[axis]) continue;
      for (const std::size_t i : taken) is_left[i] = false;
      wholes.push_back(builder.add(Op::concatenate, row, Along{axis}));
    }
  }
  return joined(selected(terms, is_left), wholes);
}

Value add_all(Builder& builder, const Values& alike) {
  const Values terms = with_parts_joined(builder, alike);
  return std::accumulate(terms.begin() + 1, terms.end(), terms[0],
                         [&](Value total, Value term) { return add_term(builder, total, term); });
}

/// The terms, sorted into lists of equal shape.
std::vector<Values> by_shape(const Builder& builder, const Values& terms) {
  std::vector<Values> lists;
  for (const Value term : terms) {
    const auto same =
        std::ranges::find(lists, builder.type(term), [&](const Values& list) { return builder.type(list[0]); });
    (same == lists.end() ? lists.emplace_back() : *same).push_back(term);
  }
  return lists;
}

}  // namespace

Value add_term(Builder& builder, Value total, Value term) {
  const Node node = builder.node(term);
  if (node.op != Op::dynamic_update || builder.uniform_value(node.operands[0]) != Array(node.type().dtype, {})) {
    return builder.add(Op::add, {total, term});
  }
  const int axis = node.get<Along>().axis;
  const Value start = node.operands[1];
  const Value part = node.operands[2];
  const Value old = builder.add(Op::dynamic_slice, {total, start}, Slice{axis, 0, builder.type(part).shape[axis]});
  return builder.add(Op::dynamic_update, {total, start, builder.add(Op::add, {old, part})}, Along{axis});
}

Value sum_terms(Builder& builder, const Values& terms, const Type& type) {
  if (terms.empty()) return builder.zeros(type);
  const auto reduced = [&](const Values& alike) { return builder.sum_to(add_all(builder, alike), type.shape); };
  return add_all(builder, mapped(by_shape(builder, terms), reduced));
}

Values sum_each(Builder& builder, const Cotangents& terms, const Types& types) {
  Values sums;
  for (std::size_t i = 0; i < terms.size(); ++i) sums.push_back(sum_terms(builder, terms[i], types[i]));
  return sums;
}

Cotangents one_each(const Values& terms) {
  return mapped(terms, [](Value term) { return Values{term}; });
}

Values or_zeros(Builder& builder, const Tangents& cotangents, const Types& types) {
  return sum_each(builder, mapped(cotangents, [](const Tangent& x) { return x ? Values{*x} : Values(); }), types);
}

}  // namespace wholestep::passes
