#include "frontends/cpp/ops/index_runs.h"

#include <wholestep/compile.h>

#include <algorithm>

#include "frontends/cpp/ops/lines.h"

namespace wholestep::detail {
namespace {

constexpr std::size_t max_runs = 4;
/// So near an end, a range is a boundary. A narrow one further in is better updated in place.
constexpr std::int64_t boundary_depth = 4;

Tensor entries_in(const Tensor& x, int axis, const IndexRun& run) {
  const std::int64_t last = run.start + (run.length - 1) * run.step;
  const Tensor span = slice(x, axis, std::min(run.start, last), std::max(run.start, last) + 1,
                            std::max<std::int64_t>(1, std::abs(run.step)));
  return run.step < 0 ? flip(span, axis) : broadcast_to(span, ir::with_extent(x.shape(), axis, run.length));
}

Tensor with_range(const Tensor& x, int axis, std::int64_t start, const Tensor& part) {
  const std::int64_t extent = x.shape()[axis];
  const std::int64_t end = start + part.shape()[axis];
  if (start >= boundary_depth && end <= extent - boundary_depth && 2 * (end - start) < extent)
    return dynamic_update(x, axis, start, part, Indices::clip);
  return concatenate({slice(x, axis, 0, start), part, slice(x, axis, end, extent)}, axis);
}

}  // namespace

std::optional<IndexRuns> index_runs(const Tensor& indices, const Shape& shape, int axis) {
  const bool is_one_line = indices.ndim() == shape.size() && indices.size() == indices.shape()[axis];
  if (!is_recording() || !ir::is_integer(indices.dtype()) || !is_one_line || indices.size() == 0 || shape[axis] == 0)
    return std::nullopt;
  const std::optional<Tensor> known = known_now(indices);
  if (!known) return std::nullopt;
  const Array wide = known->array().astype(DType::int64);
  IndexRuns runs;
  for (const std::int64_t given : wide.values<std::int64_t>()) {
    const std::int64_t index = std::clamp<std::int64_t>(given, 0, shape[axis] - 1);
    if (!runs.empty() && index == runs.back().start + runs.back().length * runs.back().step) {
      ++runs.back().length;
    } else if (!runs.empty() && runs.back().length == 1 && std::abs(index - runs.back().start) < boundary_depth) {
      runs.back() = {runs.back().start, 2, index - runs.back().start};
    } else if (!runs.empty() && runs.back().length == 2 && index == runs.back().start + runs.back().step + 1) {
      // As in 0, 0, 1, 2: the second belongs with what follows.
      runs.back() = {runs.back().start};
      runs.push_back({index - 1, 2});
    } else {
      runs.push_back({index});
    }
    if (runs.size() > max_runs) return std::nullopt;
  }
  return runs;
}

Tensor take_runs(const Tensor& x, int axis, const IndexRuns& runs) {
  return concatenate(ir::mapped(runs, [&](const IndexRun& run) { return entries_in(x, axis, run); }), axis);
}

std::optional<Tensor> splice_runs(const Tensor& x, int axis, const IndexRuns& runs, const Tensor& sent,
                                  const std::function<Tensor(const Tensor&, const Tensor&)>& change) {
  for (const IndexRun& run : runs) {
    const auto overlaps = [&](const IndexRun& other) {
      return other.start < run.start + run.length && run.start < other.start + other.length;
    };
    if (run.step != 1 || std::ranges::count_if(runs, overlaps) > 1) return std::nullopt;
  }
  Tensor result = x;
  for (std::int64_t used = 0; const IndexRun& run : runs) {
    result = with_range(result, axis, run.start,
                        change(entries_in(x, axis, run), slice(sent, axis, used, used + run.length)));
    used += run.length;
  }
  return result;
}

}  // namespace wholestep::detail
