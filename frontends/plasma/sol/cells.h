#pragma once

#include <wholestep/ops.h>

// Values along one field line. Those on faces run from the first end to the last, so there is one more than of cells.

namespace wholestep::plasma::sol {

/// Of each two neighbours, the first and the second.
[[nodiscard]] inline Tensor before(const Tensor& f) { return slice(f, 0, 0, -1); }
[[nodiscard]] inline Tensor after(const Tensor& f) { return slice(f, 0, 1, f.size()); }
[[nodiscard]] inline Tensor between(const Tensor& f) { return 0.5 * (before(f) + after(f)); }

/// As a scalar. A negative index counts from the end.
[[nodiscard]] inline Tensor cell(const Tensor& f, std::int64_t index) {
  const std::int64_t start = index < 0 ? f.size() + index : index;
  return reshape(slice(f, 0, start, start + 1), {});
}

[[nodiscard]] inline Tensor with_ends(const Tensor& first, const Tensor& inner, const Tensor& last) {
  return concatenate({reshape(astype(first, inner.dtype()), {1}), inner, reshape(astype(last, inner.dtype()), {1})});
}

[[nodiscard]] inline Tensor is_cell(const Tensor& like, std::int64_t index) {
  return arange(like.size()) == (index < 0 ? like.size() + index : index);
}

}  // namespace wholestep::plasma::sol
