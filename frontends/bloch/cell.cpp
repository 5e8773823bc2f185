#include "frontends/bloch/cell.h"

#include <algorithm>
#include <numbers>

#include "frontends/bloch/algebra.h"

namespace wholestep::bloch {
namespace {

Vector3 cosines(const Cell& cell) {
  Vector3 result{};
  for (int i = 0; i < 3; ++i) result[i] = std::cos(cell.angles[i] * std::numbers::pi / 180);
  return result;
}

/// The square of V / abc.
double squareness(const Vector3& cosine) { return 1 - dot(cosine, cosine) + 2 * cosine[0] * cosine[1] * cosine[2]; }

/// N = diag(|a*|, |b*|, |c*|).
Matrix3 reciprocal_lengths(const Cell& cell) {
  const Matrix3 axes = inverse(direct_basis(cell));
  return {{{length(axes[0]), 0, 0}, {0, length(axes[1]), 0}, {0, 0, length(axes[2])}}};
}

}  // namespace

bool is_valid(const Cell& cell) {
  return std::ranges::all_of(cell.lengths, [](double side) { return side > 0 && std::isfinite(side); }) &&
         std::ranges::all_of(cell.angles, [](double angle) { return angle > 0 && angle < 180; }) &&
         squareness(cosines(cell)) > 1e-8;
}

Matrix3 direct_basis(const Cell& cell) {
  const auto [a, b, c] = cell.lengths;
  const auto [cos_alpha, cos_beta, cos_gamma] = cosines(cell);
  const double sin_gamma = std::sqrt(1 - cos_gamma * cos_gamma);
  return {{{a, b * cos_gamma, c * cos_beta},
           {0, b * sin_gamma, c * (cos_alpha - cos_beta * cos_gamma) / sin_gamma},
           {0, 0, c * std::sqrt(squareness(cosines(cell))) / sin_gamma}}};
}

Matrix3 reciprocal_basis(const Cell& cell) { return transposed(inverse(direct_basis(cell))); }

double volume(const Cell& cell) { return determinant(direct_basis(cell)); }

Matrix3 metric(const Cell& cell) { return congruent(transposed(direct_basis(cell)), identity3); }

Cell cell_of_metric(const Matrix3& metric) {
  Cell cell;
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const int k = (i + 2) % 3;
    cell.lengths[i] = std::sqrt(metric[i][i]);
    cell.angles[i] = std::acos(metric[j][k] / std::sqrt(metric[j][j] * metric[k][k])) * 180 / std::numbers::pi;
  }
  return cell;
}

Matrix3 to_matrix(const Displacements& u) { return {{{u[0], u[3], u[4]}, {u[3], u[1], u[5]}, {u[4], u[5], u[2]}}}; }

Displacements to_components(const Matrix3& u) { return {u[0][0], u[1][1], u[2][2], u[0][1], u[0][2], u[1][2]}; }

Matrix3 u_star(const Cell& cell, const Displacements& u) { return congruent(reciprocal_lengths(cell), to_matrix(u)); }

Displacements from_u_star(const Cell& cell, const Matrix3& u_star) {
  return to_components(congruent(inverse(reciprocal_lengths(cell)), u_star));
}

double u_equivalent(const Cell& cell, const Displacements& u) {
  return trace(congruent(direct_basis(cell), u_star(cell, u))) / 3;
}

Displacements isotropic_displacements(const Cell& cell, double u_iso) {
  return from_u_star(cell, congruent(inverse(direct_basis(cell)), scaled(u_iso, identity3)));
}

bool is_positive_definite(const Displacements& u) {
  return u[0] > 0 && u[0] * u[1] > u[3] * u[3] && determinant(to_matrix(u)) > 0;
}

}  // namespace wholestep::bloch
