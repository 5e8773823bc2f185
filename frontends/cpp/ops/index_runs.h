#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <wholestep/tensor.h>

// Indices that are known as a function is recorded often spell slices, such as those of a halo. Written as such, they
// are stencils to the passes, where a gather or a scatter would hide them. The axis is counted from the front.

namespace wholestep::detail {

struct IndexRun {
  std::int64_t start = 0;
  std::int64_t length = 1;
  std::int64_t step = 1;
};
using IndexRuns = std::vector<IndexRun>;

/// Of indices into an array of this shape, clipped, if they are the same for every line and there are few runs.
[[nodiscard]] std::optional<IndexRuns> index_runs(const Tensor& indices, const Shape& shape, int axis);

[[nodiscard]] Tensor take_runs(const Tensor& x, int axis, const IndexRuns& runs);

/// x with change(its entries, their part of `sent`) in each run, if the runs are ranges that lie apart.
[[nodiscard]] std::optional<Tensor> splice_runs(const Tensor& x, int axis, const IndexRuns& runs, const Tensor& sent,
                                                const std::function<Tensor(const Tensor&, const Tensor&)>& change);

}  // namespace wholestep::detail
