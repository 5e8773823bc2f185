#include <wholestep/control.h>

#include <bit>
#include <limits>

#include "frontends/cpp/ops/lines.h"
#include "frontends/cpp/promotion.h"

// A merge sort of rows. Each round is cut into short pieces of output, which find their starts by bisection and then
// merge side by side (Odeh, Green, Mwassi, Shmueli and Birk, Merge Path, 2012). The work is n log n, in two loops.

namespace wholestep {
namespace {

/// A piece counts in one hexadecimal digit of an int64 for each entry.
constexpr std::int64_t piece_length = 16;

Tensor precedes(const Tensor& a, const Tensor& b) { return ir::is_float(a.dtype()) ? !((b <= a) | isnan(a)) : a < b; }

Tensor entries_at(const Tensor& rows, const Tensor& places) { return take_along_axis(rows, places, 1, Indices::clip); }

/// The last number from `low` to `high` for which `holds`, or else `low`. They are less than 2^bits apart.
template <class Test>
Tensor bisect(const Tensor& low, const Operand& high, const Operand& bits, const Test& holds) {
  return scan(bits, low, [&](const Tensor& known, const Tensor& step) {
    const Tensor trial = known + (1 << (bits - 1 - step));
    return where((trial <= high) & holds(trial), trial, known);
  });
}

/// For short rows: the rank of an entry is the number that come before it.
Tensor order_by_counting(const Tensor& rows) {
  const std::int64_t length = rows.shape()[1];
  const Tensor own = expand_dims(rows, 1);
  const Tensor other = expand_dims(rows, 2);
  const Tensor is_earlier = expand_dims(arange(length), 1) < arange(length);
  const Tensor ranks = sum(where(is_earlier, !precedes(own, other), precedes(other, own)), 1);
  return segment_sum(detail::positions(rows, 1), ranks, length, 1, Indices::clip);
}

/// Where each entry comes from, when sorted runs of 2^level entries are merged in pairs.
Tensor order_of_merge(const Tensor& rows, const Tensor& level) {
  const std::int64_t length = rows.shape()[1];
  const Shape pieces{rows.shape()[0], length / piece_length};
  const Tensor start = piece_length * arange(pieces[1]);
  const Tensor begin = start >> (level + 1) << (level + 1);
  const Tensor middle = minimum(begin + (1 << level), length);
  const Tensor end = minimum(middle + (1 << level), length);
  // The places that are next in the two runs add up to this.
  const Tensor both = start + middle;
  const auto is_merged_earlier = [&](const Tensor& left) {
    return !precedes(entries_at(rows, both - left), entries_at(rows, left - 1));
  };
  const Tensor first_left =
      bisect(broadcast_to(maximum(begin, both - end), pieces), minimum(middle, start), level + 1, is_merged_earlier);

  Tensor left = first_left;
  Tensor digits = detail::literal(0, DType::int64);
  for (std::int64_t i = 0; i < piece_length; ++i) {
    const Tensor right = both + i - left;
    const Tensor takes_right =
        (right < end) & ((left >= middle) | precedes(entries_at(rows, right), entries_at(rows, left)));
    digits = digits | where(takes_right, std::int64_t{1} << (4 * i), 0);
    left = where(takes_right, left, left + 1);
  }
  const Tensor entry = arange(piece_length);
  const auto digit_of = [&](const Tensor& number) { return (expand_dims(number, 2) >> (4 * entry)) & 15; };
  // Each digit of this product is the sum of those below it.
  const Tensor rights_before = digit_of(digits * 0x1111'1111'1111'1110);
  return reshape(where(digit_of(digits) == 1, expand_dims(both - first_left, 2) + rights_before,
                       expand_dims(first_left, 2) + entry - rights_before),
                 rows.shape());
}

Tensor order_of_rows(const Tensor& rows) {
  const std::int64_t length = rows.shape()[1];
  if (length <= piece_length) return order_by_counting(rows);
  const std::int64_t pieces = ir::ceil_div(length, piece_length);
  const double last = ir::is_float(rows.dtype()) ? std::numeric_limits<double>::quiet_NaN() : HUGE_VAL;
  const Tensor padded = concatenate(
      {rows, full({rows.shape()[0], pieces * piece_length - length}, detail::literal(last, rows.dtype()))}, 1);
  const Tensor within = reshape(order_by_counting(reshape(padded, {-1, piece_length})), {-1, pieces, piece_length});
  const Tensor order = reshape(within + expand_dims(piece_length * arange(pieces), 1), padded.shape());

  using State = std::pair<Tensor, Tensor>;
  const auto merge = [](const State& state, const Tensor& round) {
    const Tensor sources = order_of_merge(state.first, round + std::countr_zero<std::uint64_t>(piece_length));
    return State{entries_at(state.first, sources), entries_at(state.second, sources)};
  };
  const State sorted = scan(std::bit_width<std::uint64_t>(pieces - 1), State{entries_at(padded, order), order}, merge);
  return slice(sorted.second, 1, 0, length);
}

Tensor order_along(std::string_view function, const Operand& x, int axis, bool descending) {
  const CallSite site(x.where);
  detail::expect_real(x, function);
  axis = detail::resolve_axis(axis, x.tensor.ndim(), function, x.where);
  if (x.tensor.size() == 0) return zeros(x.tensor.shape(), DType::int64);
  const Label label(function);
  const std::int64_t length = x.tensor.shape()[axis];
  const Tensor lines = moveaxis(detail::as_keys(x.tensor), axis, -1);
  const Tensor rows = reshape(lines, {-1, length});
  const Tensor order = descending ? length - 1 - flip(order_of_rows(flip(rows, 1)), 1) : order_of_rows(rows);
  return detail::known_below(moveaxis(reshape(order, lines.shape()), -1, axis), length);
}

}  // namespace

Tensor argsort(const Operand& x, int axis, bool descending) { return order_along("argsort", x, axis, descending); }

Tensor sort(const Operand& x, int axis, bool descending) {
  return take_along_axis(x, order_along("sort", x, axis, descending), axis, Indices::clip);
}

Tensor searchsorted(const Operand& sorted, const Operand& values, Side side) {
  const CallSite site(sorted.where);
  for (const Operand& operand : {sorted, values}) detail::expect_real(operand, "searchsorted");
  if (sorted.tensor.ndim() != 1) {
    detail::reject(sorted.where, "searchsorted",
                   fmt::format("searches a vector, not shape {}; use vmap", to_string(sorted.tensor.shape())));
  }
  const std::int64_t length = sorted.tensor.size();
  if (length == 0) return zeros(values.tensor.shape(), DType::int64);
  const DType dtype = detail::common_dtype(std::vector{sorted, values});
  const Tensor keys = detail::as_keys(detail::as(sorted, dtype));
  const Tensor sought = detail::as_keys(detail::as(values, dtype));
  const auto come_before = [&](const Tensor& count) {
    const Tensor last = take(keys, count - 1, 0, Indices::clip);
    return side == Side::left ? precedes(last, sought) : !precedes(sought, last);
  };
  const Tensor none = zeros(sought.shape(), DType::int64);
  return detail::known_below(bisect(none, length, std::bit_width<std::uint64_t>(length), come_before), length + 1);
}

}  // namespace wholestep
