#include "frontends/plasma/fci/grid.h"

#include <fmt/core.h>
#include <wholestep/ops.h>

#include <cmath>

namespace wholestep::plasma::fci {
namespace {

/// Cubic interpolation reads four cells of a plane each way, and a centred difference three planes.
constexpr Grid::Cells fewest_cells{4, 4, 3};

Grid checked(const Grid& grid) {
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.cells[axis] < fewest_cells[axis]) {
      throw InputError(fmt::format("a grid of {} is too small for the stencils, which need at least {} cells along {}",
                                   to_string(grid.shape()), fewest_cells[axis], "xyz"[axis]));
    }
    if (!std::isfinite(grid.spacing[axis]) || grid.spacing[axis] <= 0) {
      throw InputError(fmt::format("the grid's extent along {} must be positive and finite, but is {:g}", "xyz"[axis],
                                   grid.length(axis)));
    }
  }
  return grid;
}

Tensor evenly_spaced(int axis, std::int64_t count, double first, double spacing) {
  Shape shape{1, 1, 1};
  shape[axis] = count;
  return reshape(first + spacing * arange(count, DType::float64), shape);
}

}  // namespace

Grid Grid::of_cells(const Cells& cells, double x_min, double x_max, double length_y, double length_z) {
  const std::array spacing{(x_max - x_min) / cells[0], length_y / cells[1], length_z / cells[2]};
  return checked({cells, {x_min + spacing[0] / 2, spacing[1] / 2, spacing[2] / 2}, spacing});
}

Grid Grid::of_nodes(const Cells& cells, double x_min, double x_max) {
  return checked({cells, {x_min, 0, 0}, {(x_max - x_min) / (cells[0] - 1), turn / cells[1], turn / cells[2]}});
}

Vector Grid::centres() const {
  Vector point;
  for (int axis = 0; axis < 3; ++axis) point[axis] = evenly_spaced(axis, cells[axis], origin[axis], spacing[axis]);
  return point;
}

Vector Grid::faces(int axis) const {
  Vector point = centres();
  point[axis] = evenly_spaced(axis, cells[axis] + (axis == 0 ? 1 : 0), first_face(axis), spacing[axis]);
  return point;
}

Tensor Grid::is_last_row() const { return reshape(arange(cells[0]), {cells[0], 1, 1}) == cells[0] - 1; }

}  // namespace wholestep::plasma::fci
