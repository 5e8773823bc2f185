#pragma once

#include <array>

#include "frontends/cpp/solve/grid_matrix.h"

namespace wholestep::detail {

/// A grid with every other cell of one axis, and linear interpolation P from it. The last cell before a wall is kept
/// too, so that nothing is extrapolated.
class Coarsening {
 public:
  Coarsening(const GridMatrix& fine, int axis);

  /// P' A P.
  [[nodiscard]] GridMatrix galerkin_product(const GridMatrix& fine) const;
  /// P x and P' x.
  [[nodiscard]] Tensor to_fine(const Tensor& coarse) const;
  [[nodiscard]] Tensor to_coarse(const Tensor& fine) const;

 private:
  int axis_;
  std::int64_t extent_;
  /// Each fine cell takes the mean of two coarse ones, which may be the same.
  std::vector<std::array<std::int64_t, 2>> parents_;
};

}  // namespace wholestep::detail
