#pragma once

#include <vector>

#include "frontends/plasma/fci/geometry.h"
#include "frontends/plasma/fci/scheme.h"

// The built-in geometries. In each torus J B^z = `field_scale`, and dy/dz = iota along the field.

namespace wholestep::plasma::fci {

/// A box with a unit field along z.
struct Slab {
  double length_x = 1;
  double length_y = 1;
  double length_z = 40;
};

/// A tokamak whose circular surfaces have radius x and their centres at R = major_radius + shift x. The poloidal angle
/// is y + shear (x - (x_min + x_max) / 2). The grid has its outer centres at x_min and x_max.
struct ShiftedTorus {
  double x_min = 0.15;
  double x_max = 1;
  Tensor major_radius = 3.0;
  Tensor shift = 0.25;
  Tensor shear = 0.0;
  Tensor iota = 1.1;
  Tensor field_scale = 3.0;
};

/// A stellarator whose surfaces are ellipses with half-axes (1 ± elongation) x, which turn `field_periods` times in a
/// circuit. The angle y turns with them, so the transform in space is iota + field_periods.
struct RotatingEllipse {
  double x_min = 0.2;
  double x_max = 1;
  int field_periods = 1;
  Tensor major_radius = 3.0;
  Tensor elongation = 0.35;
  Tensor iota = 0.9;
  Tensor field_scale = 3.0;
};

/// A field in the rotating ellipse whose iota is linear in x, and in which dx/dz = Σ amplitude sin(m y - n z).
struct IslandField {
  struct Resonance {
    int m = 0;
    int n = 0;
    Tensor amplitude;
  };

  /// Its own iota is not used.
  RotatingEllipse ellipse;
  Tensor iota_inner = 0.55;
  Tensor iota_outer = 0.82;
  /// By default those of an island divertor.
  std::vector<Resonance> resonances = {{3, 2, 0.005}, {4, 3, 0.005}, {5, 4, 0.005}};
};

[[nodiscard]] Geometry slab(const Grid::Cells& cells, const Slab& shape = {});
[[nodiscard]] Geometry shifted_torus(const Grid::Cells& cells, const ShiftedTorus& shape = {},
                                     Scheme scheme = Scheme::corrected);
[[nodiscard]] Geometry rotating_ellipse(const Grid::Cells& cells, const RotatingEllipse& shape = {});
[[nodiscard]] Geometry island_field(const Grid::Cells& cells, const IslandField& shape = {});

}  // namespace wholestep::plasma::fci
