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
