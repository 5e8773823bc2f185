#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "frontends/bloch/experiment.h"

namespace wholestep::bloch {

/// The settings that truncate a simulation.
struct Truncation {
  double g_max = 0;
  double sg_max = 0;
  int rocking_curve_sampling = 0;
};

struct ConvergenceTrial {
  int dataset = 0;
  /// The key that was raised, and the settings after that.
  std::string_view key;
  Truncation truncation;
  /// R_obs between the simulations before and after.
  double change = 0;
};

struct ConvergenceOptions {
  /// By default, the first of each data file that has reflections to compare.
  std::vector<int> rotations;
  double tolerance = 0.005;
  /// For one setting in one pass. Needing more is an Error.
  int max_steps = 100;
  /// It returns false to cancel.
  std::function<bool(const ConvergenceTrial&)> progress;
};

/// Raises each setting in turn until the intensities of the starting model stop changing. Of several data files, it
/// gives the largest values. There is no result if it is cancelled.
[[nodiscard]] std::optional<Truncation> converge(const Experiment& experiment, const ConvergenceOptions& options = {});

}  // namespace wholestep::bloch
