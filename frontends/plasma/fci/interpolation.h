#pragma once

#include "frontends/plasma/fci/grid.h"

namespace wholestep::plasma::fci {

/// A value between centres is Σ weights f[indices], summed over the first axis. The other axes are the points'.
struct Taps {
  Tensor indices;
  Tensor weights;
};

/// Of the polynomial through the `count` nearest centres along one axis. Near a wall it takes those that exist.
[[nodiscard]] Taps lagrange_taps(const Grid& grid, int axis, const Tensor& coordinate, int count);

/// Interpolation along two axes that are flattened into one, of which the faster has `extent` cells.
[[nodiscard]] Taps tensor_product(const Taps& slow, const Taps& fast, std::int64_t extent);

}  // namespace wholestep::plasma::fci
