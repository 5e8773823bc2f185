#include "frontends/io/crystal/experiment_file.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <set>

#include "frontends/io/crystal/settings_keys.h"
#include "frontends/io/crystal/text.h"

namespace wholestep::io {
namespace {

constexpr const char* experiment_file_name = "experiment.yaml";

std::filesystem::path experiment_file_in(const std::filesystem::path& folder) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(folder, unreadable)) return folder / experiment_file_name;
  if (folder.filename() == experiment_file_name) return folder;
  throw InputError(fmt::format("{} is a file; name the folder that holds {}", folder.string(), experiment_file_name));
}

void expect_inside_folder(const Keys& keys, const std::string& key, const std::string& name) {
  const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  if (path.empty() || name.find('\0') != std::string::npos) keys.refuse(key, "must name a file");
  if (path.is_absolute() || *path.begin() == "..") {
    keys.refuse(key, fmt::format("must be a path inside the folder, and relative to it, but is {}", excerpt(name)));
  }
}

void check_data_names(const Keys& keys, const std::vector<std::string>& names, bool multi_dataset) {
  std::set<std::filesystem::path> distinct;
  for (const std::string& name : names) {
    expect_inside_folder(keys, "inputs.exp_data", name);
    if (distinct.insert(std::filesystem::path(name).lexically_normal()).second) continue;
    keys.refuse("inputs.exp_data", fmt::format("names {} twice", excerpt(name)));
  }
  if (multi_dataset && names.size() < 2)
    keys.refuse("inputs.multi_dataset", "needs two or more files in inputs.exp_data");
  if (!multi_dataset && names.size() > 1)
    keys.refuse("inputs.exp_data", "lists several files, so set inputs.multi_dataset: true");
}

}  // namespace

std::string ExperimentFile::located(const std::string& message) const {
  const std::string* origin = nullptr;
  std::size_t earliest = std::string::npos;
  for (const auto& [key, place] : origins) {
    // Of keys that start alike, the longer comes later. One without a dot could be any word.
    const std::size_t at = key.find('.') == std::string::npos ? std::string::npos : message.find(key);
    if (at == std::string::npos || at > earliest) continue;
    earliest = at;
    origin = &place;
  }
  return (origin != nullptr ? *origin : path.string()) + ": " + message;
}

ExperimentFile read_experiment_file(const std::filesystem::path& folder, const std::vector<std::string>& overrides) {
  ExperimentFile file{.path = experiment_file_in(folder)};
  yaml::Node root = yaml::read(file.path);
  for (const std::string& assignment : overrides) yaml::apply_override(root, assignment);

  Keys keys(std::move(root));
  bool multi_dataset = false;
  keys.read("inputs.structure", file.structure);
  keys.read("inputs.structure_block", file.structure_block);
  keys.read("inputs.exp_data", file.data);
  keys.read("inputs.multi_dataset", multi_dataset);
  file.settings = read_settings(keys);
  keys.expect_no_others();
  file.values = keys.values();
  file.origins = keys.origins();

  for (const char* key : {"name", "inputs.structure"}) {
    if (keys.find(key) == nullptr) keys.refuse(key, "is missing");
  }
  expect_inside_folder(keys, "inputs.structure", file.structure);
  check_data_names(keys, file.data, multi_dataset);
  try {
    bloch::check(file.settings);
  } catch (const InputError& error) {
    throw InputError(file.located(error.what()));
  }
  return file;
}

}  // namespace wholestep::io
