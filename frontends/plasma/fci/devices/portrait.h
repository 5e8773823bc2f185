#pragma once

#include <optional>

#include "frontends/plasma/fci/devices/real_space.h"

namespace wholestep::plasma::fci {

/// What following its field lines shows of a device.
struct Portrait {
  /// Each line starts at phi = 0, on the outer side of the axis.
  struct ClosedLine {
    double radius = 0;
    double flux = 0;
    /// Positive if it turns anticlockwise in (R, Z) as phi rises.
    double iota = 0;
  };
  struct OpenLine {
    double radius = 0;
    /// To the wall, or without one to the edge of the field, in both directions together.
    double length = 0;
  };
  struct Plane {
    double phi = 0;
    Place axis;
    /// The last closed surface. Empty if none was found.
    Places boundary;
    /// For each line. An open one in a tokamak has its whole course, since every plane is alike.
    std::vector<Places> punctures;
  };
  /// Cells between the last closed surface and the wall.
  struct ScrapeOff {
    /// Their corners, as closed curves from the inside out.
    std::vector<Places> curves;
    /// That of the line through each cell, the curves' index first.
    std::vector<double> lengths;
  };

  /// Zero if it is axisymmetric.
  int periods = 0;
  double axis_field = 0;
  double volume = 0;
  std::vector<ClosedLine> closed;
  std::vector<OpenLine> open;
  /// The first is phi = 0.
  std::vector<Plane> planes;
  Places x_points;
  Places wall;
  std::optional<ScrapeOff> scrape_off;

  /// How far an open line is followed each way.
  static constexpr int most_turns = 30;
};

[[nodiscard]] Portrait portray(const MagneticDevice& device);

}  // namespace wholestep::plasma::fci
