#pragma once

#include <wholestep/derivatives.h>
#include <wholestep/ops.h>

#include "ir/lists.h"
#include "ir/type.h"

// What the functions that work along one axis share. The axis is counted from the front.

namespace wholestep::detail {

/// The elements, in row-major order, as those of all the lines along an axis.
[[nodiscard]] inline Tensor for_every_line(const Tensor& entries, int rank, int axis) {
  return reshape(entries, ir::with_extent(Shape(rank, 1), axis, entries.size()));
}

/// The index of each entry of x along an axis.
[[nodiscard]] inline Tensor positions(const Tensor& x, int axis) {
  return for_every_line(arange(x.shape()[axis]), x.ndim(), axis);
}

/// Real values in a type that has an order, and with no derivative.
[[nodiscard]] inline Tensor as_keys(const Tensor& x) {
  return x.dtype() == DType::boolean ? astype(x, DType::int32) : stop_gradient(x);
}

/// Indices from 0 to count - 1, in a form that spares their users a check as the program runs.
[[nodiscard]] inline Tensor known_below(const Tensor& indices, std::int64_t count) {
  return clip(indices, 0, count - 1);
}

}  // namespace wholestep::detail
