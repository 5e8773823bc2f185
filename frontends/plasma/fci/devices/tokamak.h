#pragma once

#include <optional>

#include "frontends/plasma/fci/devices/real_space.h"
#include "frontends/plasma/fci/devices/spline.h"

namespace wholestep::plasma::fci {

/// The field of a G-EQDSK equilibrium, freed of its convention.
///
/// The file's q and current say whether its psi is per radian. The signs of the current and of the vacuum field give
/// the directions, with phi anticlockwise from above. Where they do not settle it, the constructor throws an
/// InputError.
class Tokamak {
 public:
  explicit Tokamak(const Geqdsk& file);

  [[nodiscard]] const Rectangle& grid() const { return grid_; }
  [[nodiscard]] Place axis() const { return axis_; }
  /// Empty if the file has no limiter.
  [[nodiscard]] const Places& wall() const { return wall_; }
  /// Those within the wall and near the separatrix, the nearest first.
  [[nodiscard]] const Places& x_points() const { return x_points_; }

  /// 0 on the axis and 1 on the last closed surface.
  [[nodiscard]] double flux(Place at) const { return flux_.at({at.imag(), at.real()}); }
  /// psi at that surface less psi on the axis, where B_Z = (1/R) d psi/dR.
  [[nodiscard]] double flux_span() const { return span_; }
  /// R B_phi on a closed surface.
  [[nodiscard]] double f(double flux) const { return f_.at({flux}); }
  [[nodiscard]] bool is_in_core(Place at) const;
  [[nodiscard]] Cylindrical field(Place at) const;

  /// Where the ray from the axis in this direction meets a closed surface.
  [[nodiscard]] Place on_surface(double level, Place direction) const;
  /// By the clockwise angle about the axis.
  [[nodiscard]] Contour surface(double flux) const;
  /// How far in phi a field line goes for each radian of that angle, at a place on a closed surface.
  [[nodiscard]] double pitch(Place at) const;

 private:
  [[nodiscard]] Place gradient(Place at) const;
  struct Stationary {
    Place place;
    bool is_saddle = false;
  };
  [[nodiscard]] std::optional<Stationary> stationary_point_near(Place at) const;
  void find_x_points();
  void settle_convention(const Geqdsk& file);

  Rectangle grid_;
  Spline flux_;
  Spline f_;
  double span_ = 0;
  Place axis_;
  Places wall_;
  Places x_points_;
  /// The distance from the axis to the last closed surface, by the clockwise angle.
  Spline core_;
};

}  // namespace wholestep::plasma::fci
