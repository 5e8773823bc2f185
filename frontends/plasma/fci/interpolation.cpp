#include "frontends/plasma/fci/interpolation.h"

#include <wholestep/ops.h>

namespace wholestep::plasma::fci {
namespace {

Tensor merge_leading_axes(const Tensor& x) {
  Shape shape(x.shape().begin() + 1, x.shape().end());
  shape[0] *= x.shape()[0];
  return reshape(x, shape);
}

}  // namespace

Taps lagrange_taps(const Grid& grid, int axis, const Tensor& coordinate, int count) {
  const std::int64_t cells = grid.cells[axis];
  const Tensor position = (coordinate - grid.origin[axis]) / grid.spacing[axis];
  Tensor first = floor(position + (1 - count / 2.0));
  if (axis == 0) first = minimum(maximum(first, 0), cells - count);

  Shape leading(position.ndim() + 1, 1);
  leading[0] = count;
  const Tensor node = reshape(arange(count, DType::float64), leading);
  const Tensor indices = astype((first + node) % cells, DType::int32);
  Tensor weights = ones(indices.shape());
  for (int offset = 1; offset < count; ++offset) {
    const Tensor other = (node + offset) % count;
    weights = weights * ((position - first - other) / (node - other));
  }
  return {indices, weights};
}

Taps tensor_product(const Taps& slow, const Taps& fast, std::int64_t extent) {
  return {merge_leading_axes(expand_dims(slow.indices, 1) * extent + fast.indices),
          merge_leading_axes(expand_dims(slow.weights, 1) * fast.weights)};
}

}  // namespace wholestep::plasma::fci
