#include <map>

#include "ir/rewrite.h"
#include "passes/analysis/dependence.h"
#include "passes/derivatives/cotangent_sum.h"
#include "passes/derivatives/transpose.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// For cond, and for a call, whose transpose is isolated so that its coefficients are not kept from the forward pass.
Cotangents transpose_regions(Builder& outer, const Node& node, const Mask& linear, const Tangents& cotangents) {
  const int skipped = node.first_region_operand();
  const Mask inputs = after(linear, skipped);
  const Mask given = mapped(cotangents, [](const Tangent& x) { return x.has_value(); });
  Node adjoint{.op = node.op == Op::cond ? Op::cond : Op::isolated, .operands = node.operands, .origin = outer.origin};
  for (const Tangent& cotangent : selected(cotangents, given)) adjoint.operands.push_back(*cotangent);

  for (const Region& region : first(node.regions, node.op == Op::cond ? 2 : 1)) {
    const auto body = [&](Builder& builder, const Values& in) {
      const Tangents inside =
          interleaved(given, Tangents(in.begin() + std::ssize(inputs), in.end()), Tangents(given.size()));
      const Cotangents terms = transpose(builder, *region, inputs, first(in, inputs.size()), inside);
      return sum_each(builder, selected(terms, inputs), builder.types(selected(in, inputs)));
    };
    adjoint.regions.push_back(make_region(build(outer.types(after(adjoint.operands, skipped)), body)));
  }
  return interleaved(linear, one_each(outer.insert(std::move(adjoint))), Cotangents(linear.size()));
}

/// Terms that are a few large fields, one after another, need only one field for their total.
Type with_fields_summed(Type term, const Type& input) {
  constexpr std::int64_t max_fields = 32;
  constexpr std::int64_t least_field_size = 1 << 15;
  if (term.rank() > input.rank() && term.shape[0] <= max_fields &&
      element_count(after(term.shape, 1)) >= least_field_size)
    term.shape.erase(term.shape.begin());
  return term;
}

/// The variables of the reverse_scan are the scan's own, with cotangents in place of the linear ones, and then the
/// running totals for the linear invariants.
///
/// A total keeps the shape of its terms, unless that is larger than anything else in the loop. The gradient by a scalar
/// thus costs each step a multiply-add in a kernel that runs anyway, and there is one reduction at the end.
class ScanTransposer {
 public:
  ScanTransposer(Builder& outer, const Node& scan, Mask linear)
      : outer_(outer),
        scan_(scan),
        body_(*scan.regions[0]),
        inputs_(body_.types(body_.parameters)),
        linear_(std::move(linear)),
        carried_(first(linear_, scan.state_size())),
        origin_(outer.origin) {}

  Cotangents run(const Tangents& cotangents) {
    const Graph undo = build(inputs_, std::bind_front(&ScanTransposer::undo_step, this));
    const Values state = first(after(scan_.operands, 1), carried_.size());
    const Values last = or_zeros(outer_, cotangents, scan_.types);
    const Values variables =
        joined(interleaved(carried_, selected(last, carried_), selected(state, inverted(carried_))),
               mapped(totals_, [&](const Total& total) { return outer_.zeros(total.type); }));
    const Mask backward = joined(carried_, Mask(totals_.size(), true));

    Node reverse{.op = Op::reverse_scan,
                 .operands = joined(Values{scan_.operands[0]}, variables, after(scan_.operands, 1 + carried_.size())),
                 .attributes = Roles{mapped(backward, [](bool is) { return is ? Role::backward : Role::forward; })},
                 .origin = origin_};
    const auto add_region = [&](const std::function<Values(Builder&, const Values&)>& region) {
      reverse.regions.push_back(make_region(build(outer_.types(after(reverse.operands, 1)), region, origin_)));
    };
    add_region(std::bind_front(&ScanTransposer::advance, this));
    add_region([&](Builder&, const Values& in) { return first(in, variables.size()); });
    add_region(std::bind_front(&ScanTransposer::retreat, this, std::cref(undo)));
    const Values results = outer_.insert(std::move(reverse));

    Cotangents terms = one_each(first(results, carried_.size()));
    terms.resize(inputs_.size());
    for (std::size_t i = 0; i < totals_.size(); ++i) terms[totals_[i].input].push_back(results[carried_.size() + i]);
    return joined(Cotangents(1), terms);
  }

 private:
  struct Total {
    std::size_t input = 0;
    Type type;
    friend bool operator==(const Total&, const Total&) = default;
  };

  /// Returns the cotangents of the linear state, and then the terms of the totals, which it lists as it finds them.
  Values undo_step(Builder& builder, const Values& in) {
    const Values later = selected(in, carried_);
    const Cotangents terms =
        transpose(builder, body_, linear_, with_zeros(builder, in),
                  interleaved(carried_, Tangents(later.begin(), later.end()), Tangents(in.size())));
    Values results = sum_each(builder, selected(terms, carried_), selected(inputs_, carried_));
    std::int64_t room = 1;
    for (const Type& type : scan_.types) room = std::max(room, type.size());
    for (std::size_t input = carried_.size(); input < inputs_.size(); ++input) {
      for (const Value term : terms[input]) {
        const bool too_large = builder.type(term).size() > std::max(room, inputs_[input].size());
        const Total total{input, too_large ? inputs_[input] : with_fields_summed(builder.type(term), inputs_[input])};
        destinations_.push_back(std::ranges::find(totals_, total) - totals_.begin());
        if (destinations_.back() == totals_.size()) totals_.push_back(total);
        results.push_back(term);
      }
    }
    return results;
  }

  Values with_zeros(Builder& builder, Values arguments) const {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (linear_[i]) arguments[i] = builder.zeros(inputs_[i]);
    }
    return arguments;
  }

  [[nodiscard]] Values without_totals(const Values& in) const {
    return joined(first(in, carried_.size()), after(in, carried_.size() + totals_.size()));
  }

  Values advance(Builder& builder, const Values& in) const {
    Values next = first(in, carried_.size() + totals_.size());
    const Values stepped = inline_graph(builder, body_, with_zeros(builder, without_totals(in)));
    for (std::size_t i = 0; i < carried_.size(); ++i) {
      if (!carried_[i]) next[i] = stepped[i];
    }
    return next;
  }

  /// Each term joins its total as soon as it exists, so that what it is made from need not be kept for long.
  Values retreat(const Graph& undo, Builder& builder, const Values& in) const {
    Values next = first(in, carried_.size() + totals_.size());
    std::multimap<int, std::pair<int, Value*>> terms;
    auto result = undo.results.begin() + std::ranges::count(carried_, true);
    for (const std::size_t total : destinations_) {
      terms.insert({result->node, {result->result, &next[carried_.size() + total]}});
      ++result;
    }
    const auto add_terms = [&](int id, const Values& values) {
      for (auto [term, end] = terms.equal_range(id); term != end; ++term) {
        const auto [which, total] = term->second;
        *total = add_term(builder, *total, builder.sum_to(values[which], Shape(builder.type(*total).shape)));
      }
      return values;
    };
    const Values arguments = without_totals(in);
    for (std::size_t i = 0; i < arguments.size(); ++i) add_terms(undo.parameters[i].node, {arguments[i]});
    const Values undone = inline_graph(builder, undo, arguments, [&](Builder&, const Node& node, int id) {
      return add_terms(id, builder.insert(node));
    });
    return joined(interleaved(carried_, undone, selected(in, inverted(carried_))), after(next, carried_.size()));
  }

  Builder& outer_;
  const Node& scan_;
  const Graph& body_;
  Types inputs_;
  /// Which of the body's parameters are linear, and the part of that which is state.
  Mask linear_;
  Mask carried_;
  Origin origin_;
  std::vector<Total> totals_;
  /// The total of each term.
  std::vector<std::size_t> destinations_;
};

}  // namespace

Node as_scan(Builder& builder, const Node& while_loop) {
  Node counting{.op = Op::while_loop,
                .operands = joined(Values{builder.constant(0, DType::int64)}, while_loop.operands),
                .origin = while_loop.origin};
  for (const bool is_body : {false, true}) {
    counting.regions.push_back(make_region(build(builder.types(counting.operands), [&](Builder& b, const Values& in) {
      const Values results = inline_graph(b, *while_loop.regions[is_body ? 1 : 0], after(in, 1));
      return is_body ? joined(Values{b.add(Op::add, {in[0], b.constant(1, DType::int64)})}, results) : results;
    })));
  }
  return {.op = Op::scan,
          .operands = joined(Values{builder.insert(std::move(counting))[0]}, while_loop.operands),
          .regions = {while_loop.regions[1]},
          .origin = while_loop.origin,
          .types = while_loop.types};
}

Cotangents transpose_control(Builder& builder, const Node& node, const Mask& linear, const Tangents& cotangents) {
  if (node.op == Op::custom) return transpose_regions(builder, node, linear, cotangents);
  const Spread spread = spread_in(node, linear, Through::everything);
  if (spread.control) reject_nonlinear(node);
  if (!node.is_loop()) return transpose_regions(builder, node, linear, cotangents);
  if (node.op == Op::scan) return ScanTransposer(builder, node, spread.parameters).run(cotangents);
  return after(ScanTransposer(builder, as_scan(builder, node), spread.parameters).run(cotangents), 1);
}

}  // namespace wholestep::passes
