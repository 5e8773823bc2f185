#include <wholestep/compile.h>
#include <wholestep/ops.h>

#include "frontends/cpp/ops/index_runs.h"
#include "frontends/cpp/ops/lines.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/verdict.h"

namespace wholestep {
namespace {

using detail::for_every_line;

/// What indices choose among. Each stands for `length` entries in a row.
struct Range {
  std::int64_t extent = 0;
  std::int64_t length = 1;
};

Tensor checked_now(const Tensor& indices, const Tensor& known, Range range, std::string_view function, Location where) {
  Array wide = known.array().astype(DType::int64);
  bool any_negative = false;
  for (std::int64_t& index : wide.values<std::int64_t>()) {
    const std::int64_t from_start = index < 0 ? index + range.extent : index;
    if (from_start < 0 || from_start > range.extent - range.length) {
      detail::reject(where, function, ir::out_of_range(index, range.extent));
    }
    any_negative |= index < 0;
    index = from_start;
  }
  if (!any_negative) return indices;
  return indices.state()->literal ? detail::literal(wide, DType::int64) : Tensor(wide);
}

Tensor checked_as_it_runs(const Tensor& indices, Range range) {
  const auto [least, most] = detail::known_range(indices);
  if (least >= 0 && most <= static_cast<double>(range.extent - range.length)) return indices;
  const Tensor wide = astype(indices, DType::int64);
  const Tensor from_start = where(wide < 0, wide + range.extent, wide);
  const Tensor lowest = min(wide);
  const Tensor fits = (lowest >= -range.extent) & (max(from_start) <= range.extent - range.length);
  const Tensor furthest = where(lowest < -range.extent, lowest, max(wide));
  return where(detail::verdict(fits, ir::Attempt::indexing, range.extent, furthest), from_start, 0);
}

/// Indices that the ops, which clip, will take as `mode` says. Any that are not integers, or have nothing to choose
/// from, are left for the op to refuse.
Tensor resolved(const Tensor& indices, Range range, Indices mode, std::string_view function, Location where) {
  if (mode == Indices::clip || !ir::is_integer(indices.dtype()) || indices.size() == 0 || range.length > range.extent) {
    return indices;
  }
  const CallSite site(where);
  const std::optional<Tensor> known = known_now(indices);
  return known ? checked_now(indices, *known, range, function, where) : checked_as_it_runs(indices, range);
}

Tensor segments(std::string_view function, ir::Op combine, const Operand& x, const Operand& indices, std::int64_t count,
                int axis, Indices mode) {
  const CallSite site(x.where);
  const int rank = x.tensor.ndim();
  axis = detail::resolve_axis(axis, rank, function, x.where);
  Tensor choice = resolved(indices.tensor, {count}, mode, function, x.where);
  if (choice.ndim() == 1) choice = for_every_line(choice, rank, axis);
  const bool is_bool = x.tensor.dtype() == DType::boolean;
  const Tensor terms = detail::as(x, is_bool ? DType::int64 : x.tensor.dtype());
  const Tensor result =
      detail::apply(ir::Op::segment_sum, {terms, choice}, ir::Segments{axis, count, combine}, x.where);
  return is_bool && combine != ir::Op::add ? result > 0 : result;
}

/// What a scatter makes of an entry, and of all that is sent to it.
Tensor merged(Scatter how, const Tensor& entry, const Tensor& sent) {
  if (how == Scatter::set) return sent;
  if (entry.dtype() == DType::boolean) return how == Scatter::min ? entry & sent : entry | astype(sent, DType::boolean);
  return how == Scatter::add ? entry + sent : how == Scatter::min ? minimum(entry, sent) : maximum(entry, sent);
}

Tensor scatter_lines(std::string_view function, const Operand& x, const Tensor& places, const Operand& values, int axis,
                     Scatter how) {
  const Shape& shape = x.tensor.shape();
  const DType dtype = detail::common_dtype(std::vector{x, values});
  if (!ir::is_integer(places.dtype()))
    detail::reject(x.where, function, fmt::format("the indices must be integers, not {}", to_string(places.dtype())));
  const std::int64_t count = places.shape()[axis];
  Tensor old = detail::as(x, dtype);
  const Tensor sent = broadcast_to(detail::as(values, dtype), ir::with_extent(shape, axis, count));
  if (broadcast_to(places, sent.shape()).size() == 0) return old;
  if (shape[axis] == 0) detail::reject(x.where, function, "the indices have 0 entries to choose from");
  if (const std::optional<detail::IndexRuns> runs = detail::index_runs(places, shape, axis)) {
    const auto change = [&](const Tensor& entries, const Tensor& part) { return merged(how, entries, part); };
    if (const std::optional<Tensor> spliced = detail::splice_runs(old, axis, *runs, sent, change)) return *spliced;
  }
  // One slice can be updated in place, with no pass over the others.
  if (places.size() == 1) {
    const Tensor place = reshape(places, {});
    return dynamic_update(old, axis, place, merged(how, dynamic_slice(old, axis, place, 1, Indices::clip), sent),
                          Indices::clip);
  }
  if (how != Scatter::set) {
    const auto combine = how == Scatter::add ? segment_sum : how == Scatter::min ? segment_min : segment_max;
    return merged(how, old, combine(sent, places, shape[axis], axis, Indices::clip));
  }
  const Tensor last =
      segment_max(for_every_line(arange(count), old.ndim(), axis), places, shape[axis], axis, Indices::clip);
  return where(last < 0, old, take_along_axis(sent, last, axis, Indices::clip));
}

}  // namespace

Tensor dynamic_slice(const Operand& x, int axis, const Operand& start, std::int64_t length, Indices mode) {
  axis = detail::resolve_axis(axis, x.tensor.ndim(), "dynamic_slice", x.where);
  const Tensor first =
      resolved(detail::as_index(start), {x.tensor.shape()[axis], length}, mode, "dynamic_slice", x.where);
  const std::int64_t last = x.tensor.shape()[axis] - length;
  if (first.dtype() == DType::int64 && first.ndim() == 0 && last >= 0 && length >= 0 && detail::is_recording()) {
    if (const std::optional<Tensor> known = known_now(first)) {
      const std::int64_t at = std::clamp<std::int64_t>(known->item<std::int64_t>(), 0, last);
      return slice(x, axis, at, at + length);
    }
  }
  return detail::apply(ir::Op::dynamic_slice, {detail::as(x), first}, ir::Slice{axis, 0, length}, x.where);
}

Tensor dynamic_update(const Operand& x, int axis, const Operand& start, const Operand& part, Indices mode) {
  axis = detail::resolve_axis(axis, x.tensor.ndim(), "dynamic_update", x.where);
  const DType dtype = detail::common_dtype(std::vector{x, part});
  const Range range{x.tensor.shape()[axis], axis < part.tensor.ndim() ? part.tensor.shape()[axis] : 1};
  const Tensor first = resolved(detail::as_index(start), range, mode, "dynamic_update", x.where);
  return detail::apply(ir::Op::dynamic_update, {detail::as(x, dtype), first, detail::as(part, dtype)}, ir::Along{axis},
                       x.where);
}

Tensor take_along_axis(const Operand& x, const Operand& indices, int axis, Indices mode) {
  axis = detail::resolve_axis(axis, x.tensor.ndim(), "take_along_axis", x.where);
  const Tensor choice = resolved(detail::as(indices), {x.tensor.shape()[axis]}, mode, "take_along_axis", x.where);
  if (const std::optional<detail::IndexRuns> runs = detail::index_runs(choice, x.tensor.shape(), axis))
    return detail::take_runs(detail::as(x), axis, *runs);
  return detail::apply(ir::Op::gather, {detail::as(x), choice}, ir::Along{axis}, x.where);
}

Tensor take(const Operand& x, const Operand& indices, int axis, Indices mode) {
  const CallSite site(x.where);
  const Shape& shape = x.tensor.shape();
  axis = detail::resolve_axis(axis, x.tensor.ndim(), "take", x.where);
  const Tensor choice = resolved(detail::as(indices), {shape[axis]}, mode, "take", x.where);
  const Tensor chosen = take_along_axis(x, for_every_line(choice, x.tensor.ndim(), axis), axis, Indices::clip);
  return reshape(chosen, ir::joined(ir::first(shape, axis), indices.tensor.shape(), ir::after(shape, axis + 1)));
}

Tensor segment_sum(const Operand& x, const Operand& indices, std::int64_t count, int axis, Indices mode) {
  return segments("segment_sum", ir::Op::add, x, indices, count, axis, mode);
}
Tensor segment_min(const Operand& x, const Operand& indices, std::int64_t count, int axis, Indices mode) {
  return segments("segment_min", ir::Op::minimum, x, indices, count, axis, mode);
}
Tensor segment_max(const Operand& x, const Operand& indices, std::int64_t count, int axis, Indices mode) {
  return segments("segment_max", ir::Op::maximum, x, indices, count, axis, mode);
}

Tensor scatter(const Operand& x, const Operand& indices, const Operand& values, int axis, Scatter how, Indices mode) {
  const CallSite site(x.where);
  const Shape& shape = x.tensor.shape();
  axis = detail::resolve_axis(axis, x.tensor.ndim(), "scatter", x.where);
  const Tensor sent =
      broadcast_to(detail::as(values, detail::common_dtype(std::vector{x, values})),
                   ir::joined(ir::first(shape, axis), indices.tensor.shape(), ir::after(shape, axis + 1)));
  const Tensor places = resolved(detail::as(indices), {shape[axis]}, mode, "scatter", x.where);
  return scatter_lines("scatter", x, for_every_line(places, x.tensor.ndim(), axis),
                       reshape(sent, ir::with_extent(shape, axis, indices.tensor.size())), axis, how);
}

Tensor scatter_along_axis(const Operand& x, const Operand& indices, const Operand& values, int axis, Scatter how,
                          Indices mode) {
  const CallSite site(x.where);
  axis = detail::resolve_axis(axis, x.tensor.ndim(), "scatter_along_axis", x.where);
  if (indices.tensor.ndim() != x.tensor.ndim()) {
    detail::reject(x.where, "scatter_along_axis",
                   fmt::format("shapes {} and {} must have the same number of axes", to_string(x.tensor.shape()),
                               to_string(indices.tensor.shape())));
  }
  const Tensor places = resolved(indices.tensor, {x.tensor.shape()[axis]}, mode, "scatter_along_axis", x.where);
  return scatter_lines("scatter_along_axis", x, places, values, axis, how);
}

}  // namespace wholestep
