#pragma once

#include <wholestep/wholestep.h>

namespace wholestep::plasma {

/// A cell's value at its two faces.
struct Edges {
  Tensor low;
  Tensor high;
};

/// By the monotonised central slope of van Leer (1977), from the values in a cell and in those on either side.
[[nodiscard]] inline Edges limited_edges(const Tensor& below, const Tensor& f, const Tensor& above) {
  const Tensor a = above - f;
  const Tensor b = f - below;
  const auto smaller = [](const Tensor& x, const Tensor& y) { return where(abs(x) < abs(y), x, y); };
  const Tensor half_slope = where(a * b > 0, smaller(smaller(a, b), 0.25 * (a + b)), 0);
  return {f - half_slope, f + half_slope};
}

/// Along a periodic last axis.
[[nodiscard]] inline Edges periodic_edges(const Tensor& f) { return limited_edges(roll(f, 1, -1), f, roll(f, -1, -1)); }

}  // namespace wholestep::plasma
