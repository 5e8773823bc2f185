#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "frontends/io/crystal/data_file.h"
#include "frontends/io/crystal/experiment_file.h"
#include "frontends/io/crystal/structure_file.h"

namespace wholestep::io {

/// The inputs of an experiment, as their files state them.
struct ExperimentFolder {
  ExperimentFile description;
  StructureFile model;
  std::vector<DataFile> data;

  [[nodiscard]] const bloch::Settings& settings() const { return description.settings; }
  [[nodiscard]] const bloch::Structure& structure() const { return model.structure; }
  [[nodiscard]] std::vector<bloch::Measurement> measurements() const;
  [[nodiscard]] bool has_synthetic_data() const;
  /// A message from bloch::Experiment, after the place of the data, cell or atom that it starts with, or of its key.
  [[nodiscard]] std::string located(const std::string& message) const;
};

/// Reads experiment.yaml and the files that it names. bloch::Experiment checks them against each other.
[[nodiscard]] ExperimentFolder load_experiment(const std::filesystem::path& folder,
                                               const std::vector<std::string>& overrides = {},
                                               const Warn& warn = ignore_warning);

/// The two halves of that, for a caller that may have no data.
[[nodiscard]] ExperimentFolder load_model(ExperimentFile description, const Warn& warn);
void load_data(ExperimentFolder& folder, const Warn& warn);

}  // namespace wholestep::io
