#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "frontends/bloch/structure.h"

// One file of diffraction data. Angles are in degrees.

namespace wholestep::bloch {

struct Observation {
  Miller index{};
  double intensity = 0;
  double sigma = 0;
};

/// One virtual frame.
struct Frame {
  double alpha = 0;
  double beta = 0;
  double omega = 0;
  std::vector<Observation> observations;
};

enum class Geometry : std::uint8_t { continuous_rotation, precession };

struct Measurement {
  std::string name;
  Cell cell;
  double wavelength = 0;
  Matrix3 ub = identity3;
  Geometry geometry = Geometry::continuous_rotation;
  /// The azimuth of the rotation axis on the detector, which each frame's omega includes.
  double axis_azimuth = 0;
  /// Half the range of a frame, or the half-angle of the precession cone.
  double half_range = 0;
  std::optional<double> mosaicity;
  std::optional<double> dstar_max;
  std::vector<Frame> frames;
};

}  // namespace wholestep::bloch
