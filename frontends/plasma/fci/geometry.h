#pragma once

#include <wholestep/compile.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "frontends/plasma/fci/grid.h"

namespace wholestep::plasma::fci {

/// The contravariant components of the magnetic field times the Jacobian, J B^a. In this form the field has no
/// divergence if the plain derivatives of its components add up to zero, whatever the embedding is.
struct FluxDensity {
  /// Absent if the field lies in the surfaces of constant x. Its terms then cost nothing.
  std::optional<Tensor> x;
  Tensor y;
  /// It must not vanish.
  Tensor z;
};

struct KeptMaps;

/// Those of a model in a real device.
struct MeshUnits {
  /// In metres.
  double length = 1;
  /// In teslas.
  double field = 1;
};

/// A grid, where it lies in space, and the field there. Both functions act point by point, and are periodic in y and z
/// up to a rigid motion. Everything that is made from a geometry is differentiable by the tensors that they capture.
struct Geometry {
  Grid grid;
  /// From (x, y, z) to Cartesian coordinates.
  std::function<Vector(const Vector&)> embedding;
  std::function<FluxDensity(const Vector&)> field;
  /// Whether the metric and the field are the same at every z. Coefficients then have shape [nx, ny, 1].
  bool axisymmetric = false;
  /// Whether z is the angle about the third Cartesian axis.
  bool toroidal = true;
  /// Only for one with no parameters. See `keep_field_line_maps`.
  std::shared_ptr<KeptMaps> kept_maps;
  /// Only a real device has these two.
  std::optional<MeshUnits> units;
  std::function<Tensor(const Vector&)> normalised_flux;

  /// The grid's, but of one plane only if that is enough.
  [[nodiscard]] Vector centres() const;
  [[nodiscard]] Vector faces(int axis) const;
  /// The middles of the faces there.
  [[nodiscard]] Vector on_outer_wall() const;

  /// Where points lie in a drawing of their plane: (R, Z) in a torus, or else the first two Cartesian coordinates.
  [[nodiscard]] std::array<Tensor, 2> cross_section(const Vector& point) const;
};

/// The metric and the field at some points, from exact derivatives of the embedding.
struct Metric {
  std::array<Vector, 3> lower;  ///< g_ab
  std::array<Vector, 3> upper;  ///< g^ab
  Tensor jacobian;              ///< J, which is positive in coordinates of either hand.
  Tensor strength;              ///< B
  Vector unit_upper;            ///< b^a
  Vector unit_lower;            ///< b_a

  /// Row a of b^a b^b, and of g^ab - b^a b^b.
  [[nodiscard]] Vector parallel(int a) const;
  [[nodiscard]] Vector perpendicular(int a) const;
};

[[nodiscard]] Metric metric_at(const Geometry& geometry, const Vector& point);

/// Throws an InputError if, at any centre, face or corner, the Jacobian or the toroidal field vanishes or has changed
/// sign, or if the geometry is not as axisymmetric as it claims. It reads values, so call it outside compiled code.
void validate(const Geometry& geometry, const CompileOptions& options = {});

}  // namespace wholestep::plasma::fci
