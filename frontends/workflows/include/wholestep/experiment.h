#pragma once

#include <wholestep/workflow.h>

#include "frontends/bloch/converge.h"
#include "frontends/bloch/intensity_function.h"
#include "frontends/bloch/refine.h"
#include "frontends/io/crystal/experiment_folder.h"

// An electron diffraction experiment from its folder, and what can be done with it. Each function does what the command
// of its name does.

namespace wholestep {

/// The settings, the structure and the data, as their files state them.
struct Experiment {
  std::filesystem::path folder;
  std::vector<std::string> overrides;
  /// Of the propagation alone. Geometry, structure factors and scores are always in float64.
  DType precision = DType::float32;
  io::ExperimentFolder inputs;
  /// Of reading them. Every workflow repeats these.
  std::vector<std::string> warnings;
};

/// Reads experiment.yaml and the files that it names. Each override is "section.key=value".
[[nodiscard]] Experiment load_experiment(const std::filesystem::path& folder,
                                         const std::vector<std::string>& overrides = {},
                                         DType precision = DType::float32);
/// The same without the data, which `simulate` does not need.
[[nodiscard]] Experiment load_crystal(const std::filesystem::path& folder,
                                      const std::vector<std::string>& overrides = {}, DType precision = DType::float32);

/// An experiment in which nothing can be scored is an InputError.
Result validate(const Experiment& experiment, const Options& options = {}, const Observer& observer = {});

struct ConvergenceRequest {
  /// Which to compare, from 0; by default the first of each data file.
  std::vector<int> rotations;
  /// The R_obs between two simulations that counts as no change.
  double tolerance = 0.005;
};

struct ConvergeResult : Result {
  bloch::Truncation truncation;
};

ConvergeResult converge(const Experiment& experiment, const ConvergenceRequest& request = {},
                        const Options& options = {}, const Observer& observer = {});

struct PreprocessResult : Result {
  std::vector<bloch::Alignment> alignments;
};

PreprocessResult preprocess(const Experiment& experiment, const Options& options = {}, const Observer& observer = {});

struct InferResult : Result {
  bloch::Scores scores;
};

InferResult infer(const Experiment& experiment, const Options& options = {}, const Observer& observer = {});

struct RefineResult : Result {
  bloch::Refinement refinement;
};

RefineResult refine(const Experiment& experiment, const Options& options = {}, const Observer& observer = {});

/// At these alignments, such as those of a result, or else at the nominal ones. It writes no file.
[[nodiscard]] bloch::IntensityFunction intensity_function(const Experiment& experiment,
                                                          std::span<const bloch::Alignment> alignments = {},
                                                          const bloch::Warn& warn = {});

struct HandResult : Result {
  /// As given, and inverted. Each has its test against the other.
  std::array<bloch::Refinement, 2> refinements;
};

/// A centrosymmetric structure is an InputError.
HandResult hand(const Experiment& experiment, const Options& options = {}, const Observer& observer = {});

/// A series of frames to invent, in place of those of the data. Angles are in degrees.
struct FrameSeries {
  std::optional<int> frames;
  std::optional<double> step;
  std::optional<double> range;
  std::optional<double> precession;
  /// In kV, and in Å.
  std::optional<double> voltage;
  std::optional<double> wavelength;

  [[nodiscard]] bool any() const { return frames || step || range || precession || voltage || wavelength; }
};

struct SimulationRequest {
  FrameSeries series;
  std::optional<double> dstar_max;
  std::int64_t seed = 1;
  double peak_counts = 1e4;
  bool noise = true;
};

struct SimulateResult : Result {
  std::vector<bloch::Measurement> measurements;
};

SimulateResult simulate(const Experiment& experiment, const SimulationRequest& request = {},
                        const Options& options = {}, const Observer& observer = {});

}  // namespace wholestep
