#pragma once

#include <vector>

#include "frontends/bloch/measurement.h"

// The beam travels along -z, and the goniometer turns about x. Angles are in degrees.

namespace wholestep::bloch {

/// Right-handed and active.
[[nodiscard]] Matrix3 rotation_x(double angle);
[[nodiscard]] Matrix3 rotation_y(double angle);
[[nodiscard]] Matrix3 rotation_z(double angle);

/// Small turns of the crystal, about x after one about y. One about the beam would change nothing.
using Turn = std::array<double, 2>;
[[nodiscard]] Matrix3 turned(const Matrix3& orientation, const Turn& turn);

/// W, which takes a Miller triple to its reciprocal vector in the middle of a frame.
[[nodiscard]] Matrix3 orientation(const Measurement& measurement, const Frame& frame);

/// The lattice direction [u v w] that points along +z, with 1 as its largest magnitude.
[[nodiscard]] Vector3 zone_axis(const Measurement& measurement, const Frame& frame);

/// The geometry that the listed reflections bear out, if they leave no doubt. Precession reaches equally far from the
/// Ewald sphere all round the pattern, while rotation hardly moves the reflections that lie near its axis.
[[nodiscard]] std::optional<Geometry> evident_geometry(const Measurement& measurement);

/// So many rotations that sample the range of a frame.
[[nodiscard]] std::vector<Matrix3> tilts(const Measurement& measurement, int count);

/// What each of them counts for when intensities are averaged over every window of the mosaic spread.
[[nodiscard]] std::vector<double> mosaic_weights(const Measurement& measurement, int count);

}  // namespace wholestep::bloch
