#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include <wholestep/workflow.h>

namespace wholestep {

/// Lengths are in metres, and places are [R, Z] at phi = 0.
struct GeometryResult : Result {
  std::array<double, 2> axis{};
  /// Within the last closed surface.
  double volume = 0;
  /// For each closed line: the file's own normalised flux, and the size of the rotational transform.
  std::vector<double> flux;
  std::vector<double> iota;
  /// The nearest to the separatrix comes first.
  std::vector<std::array<double, 2>> x_points;
  /// For each open line: the R at which it is level with the axis, and its length from end to end.
  std::vector<double> open_radius;
  std::vector<double> connection_length;
};

/// Follows the field lines of a G-EQDSK, VMEC or coils file, and writes a Poincaré plot and what it finds.
/// `currents` are those of the groups of coils in an mgrid file.
GeometryResult geometry(const std::filesystem::path& file, const std::vector<double>& currents = {},
                        const Options& options = {}, const Observer& observer = {});

}  // namespace wholestep
