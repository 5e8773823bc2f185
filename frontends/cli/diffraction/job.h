#pragma once

#include <string_view>

#include "frontends/bloch/experiment.h"
#include "frontends/cli/diffraction/options.h"
#include "frontends/cli/placement.h"
#include "frontends/cli/stopwatch.h"
#include "frontends/io/crystal/experiment_folder.h"

namespace wholestep::cli::diffraction {

/// What every command starts from: the inputs, checked against each other and placed on a device.
class Job {
 public:
  /// Reads the folder that the options name.
  explicit Job(const ExperimentOptions& options);
  Job(ExperimentOptions options, io::ExperimentFolder inputs);

  [[nodiscard]] const ExperimentOptions& options() const { return options_; }
  [[nodiscard]] const io::ExperimentFolder& inputs() const { return inputs_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const bloch::Experiment& experiment() const { return experiment_; }
  [[nodiscard]] const bloch::Settings& settings() const { return experiment_.settings(); }
  /// Since the inputs were read.
  [[nodiscard]] double seconds() const { return stopwatch_.seconds(); }

  /// A line on standard error, and results on standard output. --quiet silences both.
  void remark(std::string_view line) const;
  void show(std::string_view text) const;

 private:
  Stopwatch stopwatch_;
  ExperimentOptions options_;
  io::ExperimentFolder inputs_;
  Placement placement_;
  bloch::Experiment experiment_;
};

}  // namespace wholestep::cli::diffraction
