#include <bit>
#include <cmath>
#include <limits>

#include "ir/rewrite.h"
#include "passes/lowering/lowering.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// One thread adds so many terms to their segments in about the time of the further launches.
constexpr std::int64_t most_terms_in_order = 64;
/// With so many lines, a thread for each keeps the card busy.
constexpr std::int64_t ample_lines = 1 << 16;
/// The exponents that stand for a zero, and for an infinity or NaN.
constexpr double of_zero = -1100;
constexpr double of_unbounded = 1100;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Each segment counts in a unit of its own: the smallest power of two in which its greatest term, taken as often as
/// there are terms, fits in a word. For float64, a second word holds what the first has dropped.
class FixedPointSum {
 public:
  FixedPointSum(Builder& builder, Value terms, Value indices, const Segments& segments)
      : b_(builder),
        segments_(segments),
        indices_(indices),
        dtype_(b_.type(terms).dtype),
        x_(b_.convert(terms, DType::float64)),
        bits_(60 - std::bit_width<std::uint64_t>(b_.type(terms).shape[segments.axis])) {}

  Value run() && {
    const Value size = b_.add(Op::abs, {x_});
    const Value exponent = where(less(size, number(infinity)), b_.add(Op::log2, {size}), number(of_unbounded));
    const Value greatest = b_.add(Op::maximum, {total(exponent, DType::int32, Op::maximum), number(of_zero)});
    // Units range further than a float64 does, so each is applied in two halves.
    const Value half = b_.add(Op::floor, {times(b_.add(Op::subtract, {number(bits_ - 1), greatest}), number(0.5))});
    const Value scale = where(less(greatest, number(of_unbounded)), power_of_two(half), number(0));

    const Value own_scale = b_.add(Op::gather, {scale, indices_}, Along{segments_.axis});
    const Value is_bounded = less(number(0), own_scale);
    const Value scaled = where(is_bounded, times(times(x_, own_scale), own_scale), number(0));
    const Value high = b_.add(Op::floor, {b_.add(Op::add, {scaled, number(0.5)})});
    const Value words =
        b_.add(Op::segment_sum, {where(is_bounded, b_.convert(high, DType::int64), signs_of_unbounded()), indices_},
               segments_);
    Value sum = b_.convert(words, DType::float64);
    if (dtype_ == DType::float64) {
      const Value low = times(b_.add(Op::subtract, {scaled, high}), number(std::ldexp(1, bits_)));
      sum = b_.add(Op::add, {sum, times(total(low, DType::int64, Op::add), number(std::ldexp(1, -bits_)))});
    }
    const Value bounded = b_.add(Op::divide, {b_.add(Op::divide, {sum, scale}), scale});
    return b_.convert(where(less(number(0), scale), bounded, unbounded_sum(words)), dtype_);
  }

 private:
  /// A GPU's `pow` may be out in the last place, so its result is rounded to half the digits, by Veltkamp's split.
  Value power_of_two(Value exponent) {
    const Value rough = b_.add(Op::pow, {number(2), exponent});
    const Value magnified = times(rough, number(0x1p27 + 1));
    return b_.add(Op::subtract, {magnified, b_.add(Op::subtract, {magnified, rough})});
  }

  /// The low half of the word counts the terms that are +infinity, and the high half those that are -infinity. NaN
  /// counts as both.
  Value signs_of_unbounded() {
    const Value plus = where(less(x_, number(infinity)), integer(0), integer(1));
    return b_.add(Op::add, {plus, where(less(number(-infinity), x_), integer(0), integer(half_word))});
  }

  Value unbounded_sum(Value counts) {
    const Value has_plus = less(integer(0), b_.add(Op::bitwise_and, {counts, integer(half_word - 1)}));
    return b_.add(Op::add, {where(has_plus, number(infinity), number(0)),
                            where(less(counts, integer(half_word)), number(0), number(-infinity))});
  }

  Value total(Value terms, DType integers, Op combine) {
    const Segments segments{segments_.axis, segments_.count, combine};
    return b_.convert(b_.add(Op::segment_sum, {b_.convert(terms, integers), indices_}, segments), DType::float64);
  }

  Value number(double value) { return b_.constant(value, DType::float64); }
  Value integer(std::int64_t value) { return b_.constant(Array::scalar(value)); }
  Value less(Value x, Value y) { return b_.add(Op::less, {x, y}); }
  Value times(Value x, Value y) { return b_.add(Op::multiply, {x, y}); }
  Value where(Value test, Value x, Value y) { return b_.add(Op::select, {test, x, y}); }

  static constexpr std::int64_t half_word = std::int64_t{1} << 32;

  Builder& b_;
  Segments segments_;
  Value indices_;
  DType dtype_;
  Value x_;
  int bits_;
};

/// With more, the words would have fewer digits than the terms do.
constexpr std::int64_t most_terms = (1 << 28) - 1;

std::optional<Values> in_fixed_point(Builder& builder, const Node& sum) {
  const auto& [axis, count, combine] = sum.get<Segments>();
  const std::int64_t terms = builder.type(sum.operands[0]).shape[axis];
  if (combine != Op::add || is_integer(sum.type().dtype) || terms <= most_terms_in_order || terms > most_terms ||
      element_count(with_extent(sum.type().shape, axis, 1)) >= ample_lines)
    return std::nullopt;
  const auto sum_of = [&](Value x) { return FixedPointSum(builder, x, sum.operands[1], sum.get<Segments>()).run(); };
  const Value x = sum.operands[0];
  if (!is_complex(sum.type().dtype)) return Values{sum_of(x)};
  return Values{builder.add(Op::complex, {sum_of(builder.add(Op::real, {x})), sum_of(builder.add(Op::imag, {x}))})};
}

}  // namespace

Graph sum_segments_in_fixed_point(const Graph& graph) {
  const auto replace = [](Builder& builder, const Node& node, int) {
    return node.op == Op::segment_sum ? in_fixed_point(builder, node) : std::nullopt;
  };
  return inside_out(graph, [&](const Graph& region) { return rewrite(region, replace); });
}

}  // namespace wholestep::passes
