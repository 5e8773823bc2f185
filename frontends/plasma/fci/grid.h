#pragma once

#include <wholestep/tensor.h>

#include <array>
#include <cstdint>
#include <numbers>

namespace wholestep::plasma::fci {

/// Components along x, y and z, which are radial, poloidal and toroidal. They broadcast against each other.
using Vector = std::array<Tensor, 3>;

/// Equal cells between two walls in x, periodic in y and z. A field is a float64 array [nx, ny, nz].
struct Grid {
  using Cells = std::array<std::int64_t, 3>;
  static constexpr double turn = 2 * std::numbers::pi;

  Cells cells{};
  /// The centre of the first cell.
  std::array<double, 3> origin{};
  std::array<double, 3> spacing{};

  // Both refuse an empty domain, or too few cells for the stencils, with an InputError.

  /// The walls are at x_min and x_max, and the first faces at y = z = 0.
  [[nodiscard]] static Grid of_cells(const Cells& cells, double x_min, double x_max, double length_y = turn,
                                     double length_z = turn);
  /// A torus whose outer centres are at x_min and x_max, and whose first are at y = z = 0.
  [[nodiscard]] static Grid of_nodes(const Cells& cells, double x_min, double x_max);

  [[nodiscard]] Shape shape() const { return {cells[0], cells[1], cells[2]}; }
  [[nodiscard]] double length(int axis) const { return cells[axis] * spacing[axis]; }
  [[nodiscard]] double first_face(int axis) const { return origin[axis] - spacing[axis] / 2; }
  [[nodiscard]] double inner_wall() const { return first_face(0); }
  [[nodiscard]] double outer_wall() const { return first_face(0) + length(0); }

  /// Coordinates of shapes [nx, 1, 1], [1, ny, 1] and [1, 1, nz].
  [[nodiscard]] Vector centres() const;
  /// Likewise for the faces across one axis: nx + 1 with the walls, or ny or nz. Face m is the near side of cell m.
  [[nodiscard]] Vector faces(int axis) const;
  /// Of type bool and shape [nx, 1, 1].
  [[nodiscard]] Tensor is_last_row() const;

  friend bool operator==(const Grid&, const Grid&) = default;
};

}  // namespace wholestep::plasma::fci
