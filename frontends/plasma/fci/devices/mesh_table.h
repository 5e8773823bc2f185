#pragma once

#include "frontends/plasma/fci/devices/real_space.h"
#include "frontends/plasma/fci/devices/spline.h"
#include "frontends/plasma/fci/geometry.h"

namespace wholestep::plasma::fci {

/// The coordinates of a mesh in a real device, and its field, at no particular resolution.
///
/// x runs outwards from 0 to 1, y clockwise in (R, Z), and z is phi. That is right-handed, so drifts have their true
/// directions.
struct MeshTable {
  /// Zero if it is axisymmetric.
  int periods = 0;
  /// |B| on the magnetic axis.
  double axis_field = 0;
  Spline radius;
  Spline height;
  /// Normalised.
  Spline flux;
  /// J B^z; then J B^y; then J B^x, if the field crosses the surfaces of constant x.
  std::vector<Spline> field;
  /// Whether the second is instead the psi of J B^x = d psi/dy and J B^y = -d psi/dx.
  bool has_stream_function = false;

  /// Sets the coordinates, from the curve of each x in each plane z.
  void place_nodes(const Spline::Axes& axes, const std::function<Contour(double x, double z)>& contour_at);
  [[nodiscard]] Place place(const Spline::Point& point, const Spline::Orders& orders = {}) const {
    return {radius.at(point, orders), height.at(point, orders)};
  }
  /// A function at the nodes of the coordinates.
  [[nodiscard]] Spline tabulate(const std::function<double(const Spline::Point&)>& function) const;
  /// J B^z, J B^y and J B^x.
  [[nodiscard]] std::array<double, 3> flux_density(const Spline::Point& point, const Cylindrical& b) const;

  [[nodiscard]] std::vector<double> packed() const;
  [[nodiscard]] static MeshTable unpacked(std::span<const double> numbers);
};

/// Two values of a normalised flux. Between them x is linear in its square root, which is much like a radius.
struct FluxRange {
  double inner = 0;
  double outer = 1;

  [[nodiscard]] double root(double x) const { return std::lerp(std::sqrt(inner), std::sqrt(outer), x); }
  [[nodiscard]] double flux(double x) const { return root(x) * root(x); }
  [[nodiscard]] double slope(double x) const { return 2 * root(x) * (root(1) - root(0)); }
};

/// z covers 1 / `wedge` of the torus, which must be a whole number of field periods.
[[nodiscard]] Geometry tabulated_geometry(const MeshTable& table, const Grid::Cells& cells, const MeshUnits& units = {},
                                          int wedge = 1);

}  // namespace wholestep::plasma::fci
