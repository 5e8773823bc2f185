#pragma once

#include <array>
#include <functional>

#include "frontends/plasma/fci/grid.h"

// The default rotating ellipse in plain C++, with derivatives by differences over a tiny step. It shares no code with
// the library.

namespace wholestep::testing::continuum {

using Point = std::array<double, 3>;
using Function = std::function<double(const Point&)>;

[[nodiscard]] double jacobian(const Point& p);
/// The derivative by one coordinate.
[[nodiscard]] double slope(const Function& f, const Point& p, int axis);

[[nodiscard]] double bracket(const Function& f, const Function& h, const Point& p);
[[nodiscard]] double curvature(const Function& f, const Point& p);
[[nodiscard]] double parallel_gradient(const Function& f, const Point& p);
/// div(f b).
[[nodiscard]] double parallel_divergence(const Function& f, const Point& p);
/// One contravariant component.
[[nodiscard]] double perpendicular_gradient(const Function& f, const Point& p, int axis);
[[nodiscard]] double perpendicular_laplacian(const Function& f, const Point& p);
[[nodiscard]] double parallel_laplacian(const Function& f, const Point& p);

/// The values on the outer product of three coordinates.
[[nodiscard]] Tensor sample(const Function& f, const plasma::fci::Vector& coordinates);

}  // namespace wholestep::testing::continuum
