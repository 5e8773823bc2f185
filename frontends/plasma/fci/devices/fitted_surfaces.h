#pragma once

#include "frontends/plasma/fci/devices/vacuum_field.h"

namespace wholestep::plasma::fci {

/// The flux surfaces of a vacuum field, as Fourier series through the places where traced lines pierce each plane.
struct FittedSurfaces {
  struct Surface {
    /// R where its line starts, level with the axis at phi = 0.
    double start = 0;
    /// Positive if lines turn anticlockwise in (R, Z) as phi rises.
    double iota = 0;
    /// The toroidal flux within it, over that within the last.
    double flux = 0;
    /// [plane][mode]: the offset from the axis is the sum of these times exp(i m y), for m from -M to M.
    std::vector<Places> harmonics;
  };

  /// The one in which the lines were traced.
  CylindricalField field;
  /// At each plane of one period.
  Places axis;
  /// Those that started on the outer side of the axis and stayed, at every plane.
  std::vector<Places> lines;
  /// Outwards. Lines in islands, chaotic ones and those that all but close have none.
  std::vector<Surface> surfaces;

  explicit FittedSurfaces(const VacuumField& vacuum);

  [[nodiscard]] Contour contour(const Surface& surface, std::int64_t plane) const;
  /// The surface at any flux, by least squares over all. Too few surfaces for that is an InputError.
  [[nodiscard]] std::function<Contour(double flux, std::int64_t plane)> interpolation() const;
};

}  // namespace wholestep::plasma::fci
