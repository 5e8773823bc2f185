#include "frontends/bloch/crystal/site_symmetry.h"

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"

namespace wholestep::bloch {
namespace {

using Row = std::array<double, 6>;

/// The entries are simple fractions, so whatever is below this is rounding.
constexpr double negligible_entry = 1e-9;

void subtract_multiple(Row& row, double factor, const Row& other) {
  for (std::size_t k = 0; k < row.size(); ++k) {
    row[k] -= factor * other[k];
    if (std::abs(row[k]) < negligible_entry) row[k] = 0;
  }
}

/// Brings the rows to reduced echelon form, and returns the column of each leading 1.
std::vector<int> reduce_to_echelon(std::vector<Row>& rows) {
  std::vector<int> pivots;
  for (int column = 0; column < 6; ++column) {
    const auto next = rows.begin() + pivots.size();
    const auto found =
        std::find_if(next, rows.end(), [&](Row& row) { return std::abs(row[column]) > negligible_entry; });
    if (found == rows.end()) continue;
    std::iter_swap(next, found);
    const double leading = (*next)[column];
    for (double& entry : *next) entry /= leading;
    for (Row& row : rows) {
      if (&row != &*next) subtract_multiple(row, row[column], *next);
    }
    pivots.push_back(column);
  }
  return pivots;
}

}  // namespace

std::vector<FreeComponent> free_components(const Cell& cell, Operators stabiliser) {
  std::vector<Row> allowed;
  for (int k = 0; k < 6; ++k) {
    Displacements unit{};
    unit[k] = 1;
    allowed.push_back(to_components(symmetrised(stabiliser, to_matrix(unit))));
  }
  std::vector<FreeComponent> result;
  for (const int component : reduce_to_echelon(allowed)) {
    Displacements u = from_u_star(cell, to_matrix(allowed[result.size()]));
    const double own = u[component];
    for (double& entry : u) entry /= own;
    result.push_back({component, u});
  }
  return result;
}

Matrix3 symmetrised(Operators stabiliser, const Matrix3& u_star) {
  Matrix3 total{};
  for (const SymmetryOperator& op : stabiliser) total = plus(total, congruent(op.rotation, u_star));
  return scaled(1.0 / stabiliser.size(), total);
}

std::vector<int> independent_axes(const Matrix3& projector, const Matrix3& excluded) {
  std::array order{0, 1, 2};
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return projector[axis][axis]; });
  std::vector<Row> side_by_side;
  for (int i = 0; i < 3; ++i) {
    const Vector3& own = projector[i];
    side_by_side.push_back(
        {excluded[i][0], excluded[i][1], excluded[i][2], own[order[0]], own[order[1]], own[order[2]]});
  }
  std::vector<int> axes;
  for (const int column : reduce_to_echelon(side_by_side)) {
    if (column >= 3) axes.push_back(order[column - 3]);
  }
  return axes;
}

}  // namespace wholestep::bloch
