#pragma once

#include <cstdint>

#include <wholestep/tensor.h>

// Finite differences of values at the centres of equal cells, along one axis at a time.
//
// Face m lies between cells m - 1 and m. An axis of n cells has n + 1 faces if it ends in walls, and n if it is
// periodic. Beyond each wall lies a ghost cell, and the formulas of the interior are applied to it too.

namespace wholestep {

struct Boundary {
  enum class Kind : std::uint8_t {
    periodic,
    dirichlet,  ///< `value` is the field's on the wall. The ghost is on the cubic through it and three cells.
    neumann,    ///< `value` is the outward slope on the wall, and fixes that cubic likewise.
    flux,       ///< `value` is the flux through the wall, along the axis. The ghost is as for `free`.
    free,       ///< No condition. The ghost is on the parabola through three cells, so differences are one-sided.
  };

  Kind kind = Kind::periodic;
  /// It broadcasts against one layer of cells: an array that has extent 1 along the axis.
  Tensor value = 0.0;
};

/// One direction of a grid. It needs at least three cells between walls, and both ends or neither are periodic.
struct GridAxis {
  int axis = 0;
  Tensor spacing = 1.0;
  Boundary low;
  Boundary high;
};

/// The slope at each centre, (f[i + 1] - f[i - 1]) / 2h.
[[nodiscard]] Tensor centred_difference(const Operand& f, const GridAxis& along);
/// The value on each face, (f[m - 1] + f[m]) / 2.
[[nodiscard]] Tensor face_mean(const Operand& f, const GridAxis& along);
/// The slope on each face, (f[m] - f[m - 1]) / h.
[[nodiscard]] Tensor face_difference(const Operand& f, const GridAxis& along);
/// At each centre, (flux[i + 1] - flux[i]) / h. On a `flux` boundary its value takes the place of the wall's flux.
[[nodiscard]] Tensor flux_divergence(const Operand& flux, const GridAxis& along);

}  // namespace wholestep
