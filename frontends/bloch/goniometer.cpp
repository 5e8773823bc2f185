#include "frontends/bloch/goniometer.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <numbers>

#include "frontends/bloch/algebra.h"

namespace wholestep::bloch {
namespace {

/// Turns the axis `from` towards the axis `to`.
Matrix3 plane_rotation(int from, int to, double angle) {
  const double radians = angle * std::numbers::pi / 180;
  Matrix3 result = identity3;
  result[from][from] = result[to][to] = std::cos(radians);
  result[to][from] = std::sin(radians);
  result[from][to] = -result[to][from];
  return result;
}

Matrix3 tilt(const Measurement& measurement, int j, int count) {
  const double phi = measurement.half_range;
  if (measurement.geometry == Geometry::precession) {
    const double chi = 360.0 * j / count;
    return times(times(rotation_z(chi), rotation_x(phi)), rotation_z(-chi));
  }
  return count == 1 ? identity3 : rotation_x(-phi + 2 * phi * j / (count - 1));
}

/// In tilts.
int mosaic_window(const Measurement& measurement, int count) {
  if (!measurement.mosaicity) {
    throw InputError(fmt::format("blochwave.mosaicity is true, but {} gives no mosaicity", measurement.name));
  }
  const double window = std::nearbyint(*measurement.mosaicity / (2 * measurement.half_range / count));
  if (!(window <= count)) {
    throw InputError(fmt::format("{}: the mosaicity of {} degrees is wider than a frame of {} degrees",
                                 measurement.name, *measurement.mosaicity, 2 * measurement.half_range));
  }
  return static_cast<int>(std::max(window, 1.0));
}

/// A reflection's excitation error as an angle, and the sine of its angle from the rotation axis.
struct Excitation {
  double sine = 0;
  double angle = 0;
};

std::vector<Excitation> excitations_of(const Measurement& measurement) {
  std::vector<Excitation> excitations;
  for (const Frame& frame : measurement.frames) {
    const Matrix3 w = orientation(measurement, frame);
    for (const Observation& observation : frame.observations) {
      const Vector3 g = times(w, observation.index);
      const double radius = std::hypot(g[0], g[1]);
      const double error = g[2] - dot(g, g) * measurement.wavelength / 2;
      if (radius > 0) excitations.push_back({std::abs(g[1]) / radius, std::abs(error) / radius});
    }
  }
  return excitations;
}

struct Estimate {
  double value = 0;
  double uncertainty = 0;
};

/// The slope of the straight line through the angles, over its height at a sine of 1.
Estimate relative_slope(const std::vector<Excitation>& excitations) {
  const double count = excitations.size();
  Excitation mean;
  for (const auto& [sine, angle] : excitations) mean = {mean.sine + sine / count, mean.angle + angle / count};
  double sines = 0;
  double angles = 0;
  double products = 0;
  for (const auto& [sine, angle] : excitations) {
    sines += (sine - mean.sine) * (sine - mean.sine);
    angles += (angle - mean.angle) * (angle - mean.angle);
    products += (sine - mean.sine) * (angle - mean.angle);
  }
  const double slope = products / sines;
  const double height = mean.angle + slope * (1 - mean.sine);
  return {slope / height, std::sqrt((angles - slope * products) / (count - 2) / sines) / height};
}

}  // namespace

Matrix3 rotation_x(double angle) { return plane_rotation(1, 2, angle); }
Matrix3 rotation_y(double angle) { return plane_rotation(2, 0, angle); }
Matrix3 rotation_z(double angle) { return plane_rotation(0, 1, angle); }

Matrix3 orientation(const Measurement& measurement, const Frame& frame) {
  const Matrix3 stage = times(rotation_x(frame.alpha), rotation_y(frame.beta));
  return times(rotation_z(frame.omega - measurement.axis_azimuth), times(stage, measurement.ub));
}

Vector3 zone_axis(const Measurement& measurement, const Frame& frame) {
  const Vector3 axis = orientation(measurement, frame)[2];
  return scaled(1 / std::max({std::abs(axis[0]), std::abs(axis[1]), std::abs(axis[2])}), axis);
}

std::optional<Geometry> evident_geometry(const Measurement& measurement) {
  constexpr std::size_t fewest = 25;
  const std::vector<Excitation> excitations = excitations_of(measurement);
  if (excitations.size() < fewest) return std::nullopt;
  // The slope is 0 for precession and 1 for rotation, though the mosaic spread of a real crystal can halve that.
  const auto [slope, uncertainty] = relative_slope(excitations);
  if (slope > 0.3 && slope > 3 * uncertainty) return Geometry::continuous_rotation;
  if (slope < 0.15 && 1 - slope > 3 * uncertainty) return Geometry::precession;
  // Precession lists a fifth or more of its reflections where rotation would not reach them.
  const double half_range = measurement.half_range * std::numbers::pi / 180;
  const auto is_swept = [&](const Excitation& excitation) {
    return excitation.angle < 1.05 * half_range * excitation.sine;
  };
  return std::ranges::all_of(excitations, is_swept) ? std::optional(Geometry::continuous_rotation) : std::nullopt;
}

Matrix3 turned(const Matrix3& orientation, const Turn& turn) {
  return times(times(rotation_x(turn[0]), rotation_y(turn[1])), orientation);
}

std::vector<Matrix3> tilts(const Measurement& measurement, int count) {
  std::vector<Matrix3> result;
  for (int j = 0; j < count; ++j) result.push_back(tilt(measurement, j, count));
  return result;
}

std::vector<double> mosaic_weights(const Measurement& measurement, int count) {
  const int window = mosaic_window(measurement, count);
  std::vector<double> weights;
  for (int j = 0; j < count; ++j) {
    const int windows_holding_it = std::min({j + 1, count - j, window, count - window + 1});
    weights.push_back(static_cast<double>(windows_holding_it) / window);
  }
  return weights;
}

}  // namespace wholestep::bloch
