#include "passes/simplification/simplification.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "ir/rewrite.h"

// The spectrum of a real field is Hermitian: X(-k) = conj X(k). Conversely, the real part of a transform is the
// transform of the Hermitian part of its operand, H(z) = (z(k) + conj z(-k)) / 2, and H(c X) = H(c) X. Half of each
// therefore suffices. Axes are counted from the end here, as broadcasting counts them, and the last of them is halved.

namespace wholestep::passes {
namespace {

using namespace ir;

constexpr std::int64_t least_halved_length = 16;
/// The most steps through sums and products, from an inverse transform back to forward ones.
constexpr int max_visits = 64;

/// Whole complex transforms in one direction along several axes, with real numbers as factors between them.
struct Passage {
  Value start;
  bool inverse = false;
  /// In descending order.
  std::vector<int> axes;
  Values factors;
};

/// A coefficient, as its factors and divisors, times the spectrum of a real field.
struct Term {
  Passage spectrum;
  Values factors;
  Values divisors;
  bool negated = false;
};

class RealTransformFinder {
 public:
  explicit RealTransformFinder(const Graph& graph)
      : graph_(graph), uses_(use_counts(graph)), map_(graph), follows_transform_(graph.nodes.size()) {}

  Graph run() && {
    for (const Value parameter : graph_.parameters) map_.set(parameter, b_.parameter(graph_.type(parameter)));
    for (int id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (node.op == Op::parameter) continue;
      follows_transform_[id] =
          node.op == Op::fft || std::ranges::any_of(node.operands, [&](Value x) { return follows_transform_[x.node]; });
      b_.origin = node.origin;
      const std::optional<Value> real = node.op == Op::real ? real_part(node.operands[0]) : std::nullopt;
      map_.set(id, real ? Values{*real} : b_.insert(map_(node)));
    }
    return std::move(b_).finish(map_(graph_.results));
  }

 private:
  /// The longest that ends in a value. With `unshared`, nothing else may use any part of it.
  [[nodiscard]] std::optional<Passage> passage_to(Value end, bool unshared) const {
    Passage passage{end};
    for (Values factors; !unshared || uses_[end.node] == 1;) {
      const Node& node = graph_.node(end);
      const auto* fft = node.op == Op::fft ? &node.get<Fft>() : nullptr;
      if (node.op == Op::multiply && is_real_number(node.operands[1])) {
        factors.push_back(node.operands[1]);
      } else if (fft != nullptr && !fft->real && fft->modes() == fft->length &&
                 (passage.axes.empty() || fft->inverse == passage.inverse) &&
                 std::ranges::count(passage.axes, fft->axis - node.type().rank()) == 0) {
        passage = {node.operands[0], fft->inverse, joined(passage.axes, std::vector{fft->axis - node.type().rank()}),
                   factors};
      } else {
        break;
      }
      end = node.operands[0];
    }
    std::ranges::sort(passage.axes, std::greater());
    if (passage.axes.empty() || graph_.type(passage.start).shape.end()[passage.axes[0]] < least_halved_length)
      return std::nullopt;
    return passage;
  }

  [[nodiscard]] bool is_real_number(Value x) const {
    return graph_.node(x).op == Op::constant &&
           graph_.node(x).get<Literal>().value.item<std::complex<double>>().imag() == 0;
  }

  [[nodiscard]] bool is_real_field(Value x) const {
    const Node& node = graph_.node(x);
    return node.op == Op::convert && graph_.type(node.operands[0]).dtype == real_dtype(node.type().dtype);
  }

  /// Adds the terms of a value, and returns whether it is a sum of such.
  bool expand(Value z, Term term, const Passage& outer, int& visits, std::vector<Term>& terms) const {
    const Node& node = graph_.node(z);
    const auto spans = [&](int axis) {
      return -axis <= node.type().rank() && node.type().shape.end()[axis] == graph_.type(outer.start).shape.end()[axis];
    };
    if (++visits > max_visits || !std::ranges::all_of(outer.axes, spans)) return false;
    if (const std::optional<Passage> inner = passage_to(z, false); inner && is_real_field(inner->start)) {
      term.spectrum = *inner;
      terms.push_back(term);
      return inner->axes == outer.axes;
    }
    const auto go_on = [&](int operand) { return expand(node.operands[operand], term, outer, visits, terms); };
    if (node.op == Op::add || node.op == Op::subtract || node.op == Op::negate) {
      if (node.op != Op::negate && !go_on(0)) return false;
      term.negated = term.negated != (node.op != Op::add);
      return go_on(node.op == Op::negate ? 0 : 1);
    }
    if (node.op != Op::multiply && node.op != Op::divide) return false;
    const int varying = node.op == Op::multiply && !follows_transform_[node.operands[0].node] ? 1 : 0;
    (node.op == Op::divide ? term.divisors : term.factors).push_back(node.operands[1 - varying]);
    return go_on(varying);
  }

  std::optional<Value> real_part(Value z) {
    const std::optional<Passage> passage = passage_to(z, true);
    std::vector<Term> terms;
    int visits = 0;
    if (!passage || !expand(passage->start, {}, *passage, visits, terms)) return std::nullopt;
    std::optional<Value> sum;
    for (const Term& term : terms) sum = sum ? b_.add(Op::add, {*sum, half_of(term)}) : half_of(term);

    Value x = scaled(passage->inverse ? *sum : b_.add(Op::conjugate, {*sum}), passage->factors);
    const Shape& shape = graph_.type(z).shape;
    for (const int axis : std::views::reverse(passage->axes))
      x = transformed(x, axis, shape.end()[axis], true, axis == passage->axes[0]);
    return x;
  }

  Value half_of(const Term& term) {
    const auto& [start, inverse, axes, factors] = term.spectrum;
    Value x = map_(graph_.node(start).operands[0]);
    for (const int axis : axes) x = transformed(x, axis, graph_.type(start).shape.end()[axis], false, axis == axes[0]);
    Value coefficient = scaled(b_.constant(term.negated ? -1 : 1, b_.type(x).dtype), joined(term.factors, factors));
    for (const Value divisor : term.divisors) coefficient = b_.add(Op::divide, {coefficient, map_(divisor)});
    return b_.add(Op::multiply, {hermitian_half(coefficient, axes), inverse ? b_.add(Op::conjugate, {x}) : x});
  }

  Value hermitian_half(Value z, const std::vector<int>& axes) {
    Value own = z;
    Value mirror = z;
    for (const int from_end : axes) {
      const int axis = b_.type(z).rank() + from_end;
      const std::int64_t n = axis < 0 ? 1 : b_.type(z).shape[axis];
      if (n == 1) continue;
      mirror = b_.add(Op::shift, {b_.add(Op::slice, {mirror}, Slice{axis, n - 1, n, -1})}, Shift{axis, n - 1, true});
      if (from_end != axes[0]) continue;
      own = b_.slice(own, axis, 0, n / 2 + 1);
      mirror = b_.slice(mirror, axis, 0, n / 2 + 1);
    }
    return b_.add(Op::multiply,
                  {b_.add(Op::add, {own, b_.add(Op::conjugate, {mirror})}), b_.constant(0.5, b_.type(z).dtype)});
  }

  Value transformed(Value x, int from_end, std::int64_t length, bool inverse, bool real) {
    return b_.add(Op::fft, {x},
                  Fft{b_.type(x).rank() + from_end, length, inverse, real, real ? length / 2 + 1 : length});
  }

  Value scaled(Value x, const Values& factors) {
    for (const Value factor : factors) x = b_.add(Op::multiply, {x, map_(factor)});
    return x;
  }

  const Graph& graph_;
  std::vector<int> uses_;
  Builder b_;
  ValueMap map_;
  Mask follows_transform_;
};

}  // namespace

Graph find_real_transforms(const Graph& graph) {
  return inside_out(graph, [](const Graph& region) { return RealTransformFinder(region).run(); });
}

}  // namespace wholestep::passes
