#include "passes/derivatives/cotangent_sum.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace wholestep::passes {
namespace {

using namespace ir;

/// A few parts may as well be added with their zeros.
constexpr std::size_t max_added_parts = 8;

/// Joins the terms that are parts among zeros along an axis, wherever some fill it exactly or many lie apart.
Values with_parts_joined(Builder& builder, const Values& terms, int axis) {
  const Type type = builder.type(terms[0]);
  Values left;
  std::multimap<std::int64_t, Value> by_start;
  for (const Value term : terms) {
    const Node& node = builder.node(term);
    if (node.op == Op::pad && node.get<Pad>().axis == axis) {
      by_start.emplace(node.get<Pad>().before, term);
    } else {
      left.push_back(term);
    }
  }
  while (!by_start.empty()) {
    Values pads;
    Values row;
    std::int64_t end = 0;
    const auto skip_to = [&](std::int64_t start) {
      if (start > end) row.push_back(builder.zeros({type.dtype, with_extent(type.shape, axis, start - end)}));
    };
    for (auto next = by_start.begin(); next != by_start.end(); next = by_start.lower_bound(end)) {
      const auto part = by_start.extract(next);
      skip_to(part.key());
      pads.push_back(part.mapped());
      row.push_back(builder.node(part.mapped()).operands[0]);
      end = part.key() + builder.type(row.back()).shape[axis];
    }
    skip_to(type.shape[axis]);
    const bool is_worth_it = row.size() == pads.size() || pads.size() > max_added_parts;
    left = joined(std::move(left), is_worth_it ? Values{builder.add(Op::concatenate, row, Along{axis})} : pads);
  }
  return left.size() < terms.size() ? left : terms;
}

Value add_all(Builder& builder, Values terms) {
  for (int axis = 0; axis < builder.type(terms[0]).rank(); ++axis) terms = with_parts_joined(builder, terms, axis);
  // What an element gives to itself is then one sum, which need not wait for its neighbours.
  std::ranges::stable_partition(terms, [&](Value term) { return builder.node(term).op != Op::shift; });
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
