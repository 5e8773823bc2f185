#include "passes/batching/batch_control.h"

#include "ir/rewrite.h"
#include "passes/analysis/dependence.h"
#include "passes/batching/batch.h"

namespace wholestep::passes {
namespace {

using namespace ir;

Values select_cases(Builder& builder, Value condition, Values if_true, const Values& if_false) {
  for (std::size_t i = 0; i < if_true.size(); ++i) {
    const Value stretched = aligned(builder, condition, builder.type(if_true[i]).rank());
    if_true[i] = builder.add(Op::select, {stretched, if_true[i], if_false[i]});
  }
  return if_true;
}

Value largest(Builder& builder, Value integers) {
  return builder.reshape(builder.add(Op::reduce, {integers}, Reduce{0, Op::maximum}), {});
}

Value plus_one(Builder& builder, Value index) {
  return builder.add(Op::add, {index, builder.constant(1, DType::int64)});
}

// The three that follow take a node with batched regions, and with a count, test or predicate for each case.

Values masked_scan(Builder& outer, const Node& node) {
  const Values start =
      joined(Values{outer.constant(0, DType::int64)}, after(node.operands, 1), first(node.operands, 1));
  const auto step = [&](Builder& builder, const Values& in) {
    const Values next = inline_graph(builder, *node.regions[0], after(in, 1));
    const Value goes_on = builder.add(Op::less, {in.front(), in.back()});
    return joined(Values{plus_one(builder, in[0])}, select_cases(builder, goes_on, next, after(in, 1)));
  };
  return after(outer.insert({.op = Op::scan,
                             .operands = joined(Values{largest(outer, node.operands[0])}, start),
                             .regions = {make_region(build(outer.types(start), step))},
                             .origin = node.origin}),
               1);
}

Values masked_while(Builder& outer, Node node) {
  const auto any_goes_on = [&](Builder& builder, const Values& in) {
    const Value goes_on = inline_graph(builder, *node.regions[0], in)[0];
    return Values{builder.convert(largest(builder, builder.convert(goes_on, DType::int32)), DType::boolean)};
  };
  const auto step = [&](Builder& builder, const Values& in) {
    const Value goes_on = inline_graph(builder, *node.regions[0], in)[0];
    return select_cases(builder, goes_on, inline_graph(builder, *node.regions[1], in), in);
  };
  const std::vector<Type> inputs = outer.types(node.operands);
  node.regions = {make_region(build(inputs, any_goes_on)), make_region(build(inputs, step))};
  return outer.insert(std::move(node));
}

Values masked_cond(Builder& builder, const Node& node) {
  const Values if_true = inline_graph(builder, *node.regions[0], after(node.operands, 1));
  return select_cases(builder, node.operands[0], if_true,
                      inline_graph(builder, *node.regions[1], after(node.operands, 1)));
}

/// A case that only keeps the others company might never leave a loop that it was not meant to enter, or fail a
/// check that it was not meant to reach.
bool may_not_end(const Region& region) {
  return std::ranges::any_of(region->nodes, [&](const Node& node) {
    const bool open_ended =
        node.op == Op::while_loop || (node.op == Op::scan && region->node(node.operands[0]).op != Op::constant);
    return open_ended || node.op == Op::verdict || std::ranges::any_of(node.regions, may_not_end);
  });
}

Values control_flow(Builder& builder, Node node, const Mask& batched, std::int64_t size) {
  const Spread spread = spread_in(node, batched, Through::everything);
  if (spread.control && (size == 0 || std::ranges::any_of(node.regions, may_not_end))) {
    return one_case_at_a_time(builder, node, batched, size);
  }

  const Mask wanted = joined(Mask(node.first_region_operand()), spread.parameters);
  node.operands = lifted(builder, node.operands, batched, wanted, size);
  for (std::size_t r = 0; r < node.regions.size(); ++r) {
    const Mask results = node.op == Op::while_loop && r == 0 ? Mask{spread.control} : spread.results;
    node.regions[r] = make_region(batch(*node.regions[r], spread.parameters, results, size));
  }
  if (!spread.control) return builder.insert(std::move(node));
  if (node.op == Op::cond) return masked_cond(builder, node);
  return node.op == Op::scan ? masked_scan(builder, node) : masked_while(builder, std::move(node));
}

Values custom(Builder& builder, Node node, const Mask& batched, std::int64_t size) {
  const Mask of_rule = joined(batched, Mask(node.types.size(), true), first(batched, node.get<Position>().index));
  node.regions = {make_region(batch(*node.regions[0], batched, size)),
                  make_region(batch(*node.regions[1], of_rule, size))};
  return builder.insert(std::move(node));
}

// Each case has its own solution, though they may share the matrix.
Values solve(Builder& builder, Node node, const Mask& batched, std::int64_t size) {
  const Mask wanted = joined(Mask(2, true), after(batched, 2));
  node.operands = lifted(builder, node.operands, batched, wanted, size);
  for (Region& region : node.regions) region = make_region(batch(*region, wanted, size));
  return builder.insert(std::move(node));
}

// Each case has its own cotangents, so the linear parameters and the results of the body are all batched.
Values transposed(Builder& builder, Node node, const Mask& batched, std::int64_t size) {
  const Graph& body = *node.regions[0];
  const Mask wanted = joined(Mask(batched.size() - body.results.size()), Mask(body.results.size(), true));
  const Mask parameters = interleaved(node.get<Linear>().parameters, Mask(node.types.size(), true), batched);
  node.operands = lifted(builder, node.operands, batched, wanted, size);
  node.regions = {make_region(batch(body, parameters, size))};
  return builder.insert(std::move(node));
}

}  // namespace

Values batch_control(Builder& builder, const Node& node, const Mask& batched, std::int64_t size) {
  if (node.is_control_flow()) return control_flow(builder, node, batched, size);
  if (node.op == Op::solve) return solve(builder, node, batched, size);
  return node.op == Op::custom ? custom(builder, node, batched, size) : transposed(builder, node, batched, size);
}

Values one_case_at_a_time(Builder& outer, const Node& node, const Mask& batched, std::int64_t size) {
  Values stacks =
      mapped(node.types, [&](const Type& type) { return outer.zeros({type.dtype, with_batch(type.shape, size)}); });
  if (size == 0) return stacks;
  const auto step = [&](Builder& builder, const Values& in) {
    Node one = node;
    one.operands = after(in, 1 + stacks.size());
    for (std::size_t i = 0; i < batched.size(); ++i) {
      if (!batched[i]) continue;
      const Value row = builder.add(Op::dynamic_slice, {one.operands[i], in[0]}, Slice{0, 0, 1});
      one.operands[i] = builder.reshape(row, after(builder.type(row).shape, 1));
    }
    Values next{plus_one(builder, in[0])};
    for (const Value result : builder.insert(std::move(one))) {
      const Value row = builder.reshape(result, with_batch(builder.type(result).shape, 1));
      next.push_back(builder.add(Op::dynamic_update, {in[next.size()], in[0], row}, Along{0}));
    }
    return next;
  };
  const Values start = joined(Values{outer.constant(0, DType::int64)}, stacks, node.operands);
  return after(outer.insert({.op = Op::scan,
                             .operands = joined(Values{outer.constant(Array::scalar(size))}, start),
                             .regions = {make_region(build(outer.types(start), step, node.origin))},
                             .origin = node.origin}),
               1);
}

}  // namespace wholestep::passes
