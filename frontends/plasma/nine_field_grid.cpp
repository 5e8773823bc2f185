#include "frontends/plasma/nine_field_grid.h"

#include <wholestep/stencil.h>

namespace wholestep::plasma {
namespace {

constexpr int radial_axis = 0;
constexpr int poloidal_axis = 2;

GridAxis between_closed_walls(const NineFieldGrid& grid) {
  const Boundary closed{Boundary::Kind::flux};
  return {radial_axis, grid.h_r, closed, closed};
}

GridAxis around_the_plane(const NineFieldGrid& grid) { return {poloidal_axis, grid.h_p}; }

/// f where the lines end, `planes` further on, by bilinear interpolation.
Tensor at_line_ends(const Tensor& f, const PlaneMap& map, int planes) {
  const std::int64_t rows = f.shape()[0];
  const std::int64_t nt = f.shape()[1];
  const std::int64_t np = f.shape()[2];
  const Tensor row = minimum(maximum(floor(map.r), 0), rows - 2);
  const Tensor column = floor(map.p);
  const Tensor plane = reshape((arange(nt) + planes) % nt, {1, nt, 1});
  const auto corner = [&](int dr, int dp) {
    const Tensor line = (astype(row, DType::int64) + dr) * nt + plane;
    return take(reshape(f, {-1}), line * np + (astype(column, DType::int64) + dp) % np, 0, Indices::clip);
  };
  const auto between = [](const Tensor& a, const Tensor& b, const Tensor& share) { return a + share * (b - a); };
  const auto on_row = [&](int dr) { return between(corner(dr, 0), corner(dr, 1), map.p - column); };
  return where((map.r >= 0) & (map.r <= rows - 1), between(on_row(0), on_row(1), map.r - row), 0);
}

/// Centred, but of first order on the outer rows.
Tensor radial_slope(const Tensor& f, const Tensor& spacing) {
  const std::int64_t rows = f.shape()[0];
  const auto between_rows = [&](std::int64_t lower, std::int64_t upper, std::int64_t count) {
    const Tensor rise = slice(f, radial_axis, upper, upper + count) - slice(f, radial_axis, lower, lower + count);
    return rise / ((upper - lower) * spacing);
  };
  return concatenate({between_rows(0, 1, 1), between_rows(0, 2, rows - 2), between_rows(rows - 2, rows - 1, 1)});
}

}  // namespace

Tensor NineFieldGrid::parallel_gradient(const Tensor& f) const {
  return (at_line_ends(f, forward, 1) - at_line_ends(f, backward, -1)) / (2 * h_t);
}

Tensor NineFieldGrid::parallel_second_derivative(const Tensor& f) const {
  return (at_line_ends(f, forward, 1) - 2 * f + at_line_ends(f, backward, -1)) / square(h_t);
}

Tensor NineFieldGrid::parallel_diffusion(const Tensor& f, const Tensor& kappa) const {
  const Label label("parallel diffusion");
  const auto inflow = [&](const PlaneMap& map, int planes) {
    const auto beyond = [&](const Tensor& g) { return at_line_ends(broadcast_to(g, f.shape()), map, planes); };
    return (1 - map.mask) * (jacobian + beyond(jacobian)) * (kappa + beyond(kappa)) * (beyond(f) - f);
  };
  return (inflow(forward, 1) + inflow(backward, -1)) / (4 * jacobian * square(h_t));
}

Tensor NineFieldGrid::perpendicular_diffusion(const Tensor& f, const Tensor& kappa) const {
  const Label label("perpendicular diffusion");
  const auto inflow = [&](const Tensor& metric, const GridAxis& along) {
    const Tensor conductance = broadcast_to(jacobian * kappa * metric, f.shape());
    return flux_divergence(face_mean(conductance, along) * face_difference(f, along), along);
  };
  return (inflow(g_rr, between_closed_walls(*this)) + inflow(g_pp, around_the_plane(*this))) / jacobian;
}

Tensor NineFieldGrid::perpendicular_diagonal(const Tensor& kappa) const {
  const Tensor across = broadcast_to(jacobian * kappa * g_rr, forward.r.shape());
  const Tensor around = broadcast_to(jacobian * kappa * g_pp, forward.r.shape());
  const auto through_radial_face = [&](int side) {
    const Tensor has_neighbour = shift(ones(across.shape(), across.dtype()), side, radial_axis);
    return has_neighbour * across + shift(across, side, radial_axis);
  };
  const Tensor radial = through_radial_face(-1) + through_radial_face(1);
  const Tensor poloidal = roll(around, 1, poloidal_axis) + 2 * around + roll(around, -1, poloidal_axis);
  return (radial / square(h_r) + poloidal / square(h_p)) / (2 * jacobian);
}

Tensor NineFieldGrid::bracket(const Tensor& phi, const Tensor& f) const {
  const Label label("E x B bracket");
  const GridAxis around = around_the_plane(*this);
  return (centred_difference(phi, around) * radial_slope(f, h_r) -
          radial_slope(phi, h_r) * centred_difference(f, around)) /
         field_strength;
}

}  // namespace wholestep::plasma
