#pragma once

#include "frontends/plasma/fci/devices/real_space.h"
#include "frontends/plasma/fci/devices/spline.h"

namespace wholestep::plasma::fci {

/// A VMEC equilibrium at any normalised toroidal flux s, from 0 to 1.
class VmecSurfaces {
 public:
  explicit VmecSurfaces(const Vmec& file);

  /// Zero if it is axisymmetric.
  [[nodiscard]] int periods() const { return periods_; }
  /// Enough in one period to resolve its shape.
  [[nodiscard]] std::int64_t planes() const { return planes_; }
  [[nodiscard]] double axis_field() const { return axis_field_; }
  /// Positive if lines turn anticlockwise in (R, Z) as phi rises.
  [[nodiscard]] double iota(double s) const { return sense_ * iota_.at({s}); }
  [[nodiscard]] double flux_slope(double s) const { return flux_slope_.at({s}); }

  /// By the straight-field-line angle theta + lambda, with the sign that makes it clockwise.
  [[nodiscard]] Contour contour(double s, double phi) const;

 private:
  /// The real and imaginary parts of each mode, over the square root of s if m is odd.
  using Profiles = std::vector<std::array<Spline, 2>>;

  [[nodiscard]] Profiles profiles_of(const Vmec::Harmonics& harmonics, double first, double spacing) const;
  /// The coefficient of each exp(i m theta).
  [[nodiscard]] Places series(const Profiles& profiles, double s, double phi) const;

  std::vector<int> m_;
  std::vector<int> n_;
  int periods_ = 0;
  std::int64_t planes_ = 1;
  double axis_field_;
  Profiles radius_;
  Profiles height_;
  Profiles lambda_;
  Spline iota_;
  Spline flux_slope_;
  /// 1 if theta runs anticlockwise, and otherwise -1.
  double sense_ = 1;
};

}  // namespace wholestep::plasma::fci
