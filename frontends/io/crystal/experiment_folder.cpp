#include "frontends/io/crystal/experiment_folder.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>

#include "frontends/io/crystal/block_reader.h"

namespace wholestep::io {
namespace {

std::filesystem::path existing_file(const ExperimentFile& description, std::string_view key, const std::string& name) {
  std::filesystem::path path = description.path_of(name);
  std::error_code unreadable;
  if (std::filesystem::is_regular_file(path, unreadable)) return path;
  throw InputError(description.located(fmt::format("{} names {}, but there is no such file", key, path.string())));
}

}  // namespace

std::vector<bloch::Measurement> ExperimentFolder::measurements() const {
  std::vector<bloch::Measurement> all;
  for (const DataFile& file : data) all.push_back(file.measurement);
  return all;
}

bool ExperimentFolder::has_synthetic_data() const { return std::ranges::any_of(data, &DataFile::synthetic); }

std::string ExperimentFolder::located(const std::string& message) const {
  for (const DataFile& file : data) {
    const std::string& name = file.measurement.name;
    if (message.starts_with(name + ':')) return file.path.string() + message.substr(name.size());
    if (message.starts_with("the cell of " + name + ' ')) return file.cell.origin + ": " + message;
  }
  if (message.starts_with("the cell of the structure")) return model.cell.origin + ": " + message;
  const cif::BlockReader block(model.path, model.block, ignore_warning);
  const cif::Column labels = block.column("_atom_site_label");
  const auto label = std::ranges::find(labels, message.substr(0, message.find_first_of(": ")), &cif::Field::text);
  return label != labels.end() ? block.origin(label->line()) + ": " + message : description.located(message);
}

ExperimentFolder load_model(ExperimentFile description, const Warn& warn) {
  StructureFile model = read_structure(existing_file(description, "inputs.structure", description.structure),
                                       {description.structure_block, description.settings.inputs.load_hydrogens}, warn);
  return {.description = std::move(description), .model = std::move(model)};
}

void load_data(ExperimentFolder& folder, const Warn& warn) {
  const ExperimentFile& description = folder.description;
  if (description.data.empty()) throw InputError(description.located("inputs.exp_data is missing"));
  for (const std::string& name : description.data) {
    DataFile& file = folder.data.emplace_back(read_data(existing_file(description, "inputs.exp_data", name), warn));
    file.measurement.name = name;
  }
}

ExperimentFolder load_experiment(const std::filesystem::path& folder, const std::vector<std::string>& overrides,
                                 const Warn& warn) {
  ExperimentFolder result = load_model(read_experiment_file(folder, overrides), warn);
  load_data(result, warn);
  return result;
}

}  // namespace wholestep::io
