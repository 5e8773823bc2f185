#pragma once

#include <functional>

#include "frontends/plasma/fci/devices/device.h"

// Field lines and curves in (R, phi, Z), before there is any mesh.

namespace wholestep::plasma::fci {

struct Cylindrical {
  /// B_R + i B_Z.
  Place poloidal;
  double toroidal = 0;

  [[nodiscard]] double strength() const { return std::sqrt(std::norm(poloidal) + toroidal * toroidal); }
};

/// It is NaN where it is not known.
using CylindricalField = std::function<Cylindrical(Place at, double phi)>;
using Region = std::function<bool(Place)>;
using Places = std::vector<Place>;

/// A closed curve in one plane, as a function of an angle that runs clockwise in (R, Z).
using Contour = std::function<Place(double y)>;

struct Track {
  /// At every step, from the start.
  Places places;
  double length = 0;
  /// Whether it took all its steps.
  bool is_confined = true;
};

/// Classical RK4 in phi, from phi = 0. The line ends where it leaves the region, or the field is not known.
[[nodiscard]] Track track_line(const CylindricalField& field, Place start, double dphi, std::int64_t steps,
                               const Region& region = {});

/// From end to end of the line through a place, in metres. Each way it is followed for at most `most_turns`.
[[nodiscard]] Track track_both_ways(const CylindricalField& field, Place start, int most_turns,
                                    const Region& region = {});

/// The mean rate at which a line turns anticlockwise about the axis, which is given at the same steps over one period.
/// A weight that vanishes smoothly at both ends makes the error fall faster than any power of the line's length.
[[nodiscard]] double winding_rate(const Places& line, const Places& axis, double dphi);

[[nodiscard]] inline double cross(Place a, Place b) { return a.real() * b.imag() - a.imag() * b.real(); }
[[nodiscard]] bool encloses(const Places& polygon, Place at);
/// The least t > 0 at which origin + t direction meets the polygon; infinity if there is none.
[[nodiscard]] double first_crossing(const Places& polygon, Place origin, Place direction);
[[nodiscard]] Places sampled(const Contour& contour, std::int64_t count);
/// That of the solid which a contour sweeps out about the Z axis.
[[nodiscard]] double volume_of_revolution(const Contour& contour);

}  // namespace wholestep::plasma::fci
