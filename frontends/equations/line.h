#pragma once

#include <wholestep/wholestep.h>

#include <array>

namespace wholestep::equations {

/// A field on a wall, as a layer with one cell along the axis. The slope is outward.
struct Wall {
  Tensor value;
  Tensor slope;
};

/// Differences along one axis of equal cells, of order 2 or 4. They go from the centres to the faces and back, so that
/// a sum of divergences is exactly what passes the walls. A periodic axis has a face below each cell, and any other one
/// more. `high` chooses an end.
///
/// Next to a wall a field is the polynomial through its value there and 1 or 4 cells. For order 2 that is the
/// reflection of finite volumes, whose modes are sines and cosines, and which keeps a diffusing field within its
/// bounds.
struct Line {
  using Ends = std::array<Tensor, 2>;
  using Walls = std::array<Wall, 2>;

  int axis = 0;
  std::int64_t cells = 0;
  double spacing = 1;
  int order = 2;
  bool is_periodic = false;

  [[nodiscard]] std::int64_t least_cells() const { return is_periodic ? 1 : order + 1; }
  [[nodiscard]] Tensor layer(const Tensor& f, bool high, std::int64_t depth = 0) const;

  [[nodiscard]] Wall dirichlet(const Tensor& f, bool high, const Tensor& value) const;
  [[nodiscard]] Wall neumann(const Tensor& f, bool high, const Tensor& slope) const;
  /// a value + b slope = c
  [[nodiscard]] Wall robin(const Tensor& f, bool high, const Tensor& a, const Tensor& b, const Tensor& c) const;
  [[nodiscard]] Wall continued(const Tensor& f, bool high) const;

  // The ends are ignored on a periodic axis.
  [[nodiscard]] Tensor face_values(const Tensor& f, const Ends& ends) const;
  [[nodiscard]] Tensor face_slopes(const Tensor& f, const Walls& walls) const;
  /// Of order 2: the values just below and just above each face, by the monotonised central slopes of van Leer (1977).
  [[nodiscard]] Ends beside_faces(const Tensor& f, const Ends& ends) const;
  [[nodiscard]] Tensor divergence(const Tensor& flux) const;
  /// The same flux, with these values on the walls.
  [[nodiscard]] Tensor with_ends(const Tensor& on_faces, const Ends& ends) const;
  [[nodiscard]] Ends ends_of(const Tensor& on_faces) const;

  /// The weights of the cells under which `divergence` conserves. They integrate to the order of the differences.
  [[nodiscard]] Tensor measure(int rank) const;
  /// The eigenvalue of the second derivative on a wave that turns by this angle from cell to cell.
  [[nodiscard]] Tensor second_derivative(const Tensor& angle) const;

 private:
  /// The values around each face between two cells, from order / 2 below to order / 2 above.
  [[nodiscard]] Tensors around_faces(const Tensor& f, const Ends& ends) const;
  [[nodiscard]] Tensor between(const Tensor& inner, const Ends& ends) const;
};

}  // namespace wholestep::equations
