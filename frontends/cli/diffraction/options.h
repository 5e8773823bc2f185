#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "frontends/cli/options.h"

namespace wholestep::cli::diffraction {

struct ExperimentOptions : CommonOptions {
  std::filesystem::path folder;
  /// If it is empty, the experiment's folder gives its name to one under output/.
  std::filesystem::path output_dir;
  bool overwrite = false;
  /// Of the propagation alone.
  DType precision = DType::float32;
};

struct ConvergeOptions : ExperimentOptions {
  std::vector<int> rotations;
  double tolerance = 0.005;
};

struct RefineOptions : ExperimentOptions {
  bool resume = false;
};

/// A series of frames to invent. Angles are in degrees.
struct FrameOptions {
  std::optional<int> frames;
  std::optional<double> step;
  std::optional<double> range;
  std::optional<double> precession;
  /// In kV, and in Å.
  std::optional<double> voltage;
  std::optional<double> wavelength;

  [[nodiscard]] bool any() const { return frames || step || range || precession || voltage || wavelength; }
};

struct SimulateOptions : ExperimentOptions {
  FrameOptions series;
  std::optional<double> dstar_max;
  std::int64_t seed = 1;
  double peak_counts = 1e4;
  bool noise = true;
};

}  // namespace wholestep::cli::diffraction
