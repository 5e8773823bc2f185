#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "frontends/bloch/settings.h"

namespace wholestep::io {

/// Text by dotted key.
using KeyValues = std::map<std::string, std::string>;

/// What experiment.yaml says.
struct ExperimentFile {
  std::filesystem::path path;
  /// As they are written, relative to the folder. Only a simulation can do without data.
  std::string structure;
  std::string structure_block;
  std::vector<std::string> data;
  bloch::Settings settings;
  /// The value of every key, and the place of each that is stated. Saved work holds the values, so their spelling is
  /// fixed.
  KeyValues values;
  KeyValues origins;

  [[nodiscard]] std::filesystem::path path_of(const std::string& name) const { return path.parent_path() / name; }
  /// The message, after the place of the first stated key that it names.
  [[nodiscard]] std::string located(const std::string& message) const;
};

/// Reads and checks the experiment.yaml of a folder. Each override is "section.key=value".
[[nodiscard]] ExperimentFile read_experiment_file(const std::filesystem::path& folder,
                                                  const std::vector<std::string>& overrides = {});

}  // namespace wholestep::io
