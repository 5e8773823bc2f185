#include "frontends/plasma/fci/devices/vmec_surfaces.h"

#include <algorithm>

namespace wholestep::plasma::fci {
namespace {

struct Sum {
  double value = 0;
  double slope = 0;
};

/// The real part of the sum of series[m] exp(i m theta), and its derivative.
Sum summed(const Places& series, double theta) {
  const Place rotation = std::polar(1.0, theta);
  Place wave = 1;
  Sum total;
  for (std::size_t m = 0; m < series.size(); ++m, wave *= rotation) {
    const Place term = series[m] * wave;
    total = {total.value + term.real(), total.slope - m * term.imag()};
  }
  return total;
}

/// Solves theta + lambda = straight by Newton's method, within a bracket.
double theta_of(const Places& lambda, double straight) {
  double low = straight - Grid::turn / 2;
  double high = straight + Grid::turn / 2;
  double theta = straight;
  for (int iteration = 0; iteration < 60; ++iteration) {
    const auto [value, slope] = summed(lambda, theta);
    const double miss = theta + value - straight;
    if (std::abs(miss) < 1e-13) break;
    (miss > 0 ? high : low) = theta;
    theta -= miss / (1 + slope);
    const bool bracketed = theta > low && theta < high;
    if (!bracketed) theta = (low + high) / 2;
  }
  return theta;
}

}  // namespace

VmecSurfaces::VmecSurfaces(const Vmec& file) : m_(file.m), n_(file.n), axis_field_(file.axis_field) {
  const Spline::Axis surfaces = Spline::Axis::between(0, 1, std::ssize(file.iota));
  radius_ = profiles_of(file.radius, 0, surfaces.spacing);
  height_ = profiles_of(file.height, 0, surfaces.spacing);
  lambda_ = profiles_of(file.lambda, surfaces.spacing / 2, surfaces.spacing);
  iota_ = {{surfaces}, file.iota};
  flux_slope_ = {{surfaces}, file.flux_slope};
  const int highest = std::abs(std::ranges::max(n_, {}, [](int n) { return std::abs(n); })) / file.periods;
  if (highest > 0) {
    periods_ = file.periods;
    planes_ = std::clamp(8 * highest, 64, 128);
  }
  const Places corners = sampled(contour(0.25, 0), 3);
  if (cross(corners[1] - corners[0], corners[2] - corners[0]) > 0) sense_ = -1;
}

VmecSurfaces::Profiles VmecSurfaces::profiles_of(const Vmec::Harmonics& harmonics, double first, double spacing) const {
  Profiles profiles;
  for (std::size_t mode = 0; mode < m_.size(); ++mode) {
    const bool is_odd = m_[mode] % 2 == 1;
    // On the axis an odd mode is 0 / 0.
    const std::int64_t skipped = is_odd && first == 0 ? 1 : 0;
    const Spline::Axis rows{std::ssize(harmonics) - skipped, first + skipped * spacing, spacing};
    std::array<std::vector<double>, 2> parts;
    for (std::int64_t row = 0; row < rows.nodes; ++row) {
      const Place value = harmonics[row + skipped][mode] / (is_odd ? std::sqrt(rows.node(row)) : 1);
      parts[0].push_back(value.real());
      parts[1].push_back(value.imag());
    }
    profiles.push_back({Spline({rows}, parts[0]), Spline({rows}, parts[1])});
  }
  return profiles;
}

Places VmecSurfaces::series(const Profiles& profiles, double s, double phi) const {
  Places coefficients(std::ranges::max(m_) + 1);
  for (std::size_t mode = 0; mode < m_.size(); ++mode) {
    const Place value(profiles[mode][0].at({s}), profiles[mode][1].at({s}));
    coefficients[m_[mode]] += value * std::polar(m_[mode] % 2 == 1 ? std::sqrt(s) : 1, -n_[mode] * phi);
  }
  return coefficients;
}

Contour VmecSurfaces::contour(double s, double phi) const {
  return [radius = series(radius_, s, phi), height = series(height_, s, phi), lambda = series(lambda_, s, phi),
          sense = sense_](double y) {
    const double theta = theta_of(lambda, -sense * y);
    return Place(summed(radius, theta).value, summed(height, theta).value);
  };
}

}  // namespace wholestep::plasma::fci
