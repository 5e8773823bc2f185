#include "frontends/workflows/output/ownership.h"

#include <fmt/format.h>

#include <optional>

#include "frontends/io/file.h"
#include "frontends/io/npz.h"
#include "frontends/workflows/output/record.h"
#include "frontends/workflows/output/restart.h"

namespace wholestep::workflows {
namespace {

/// Why the results that go with a witness are not those of `ours`, if they are not.
std::optional<std::string> objection(const OutputFolder& folder, Output witness, const Provenance& ours) {
  const std::filesystem::path file = folder.path(witness);
  if (!folder.has(witness)) return fmt::format("no {} says which case they belong to", file.filename().string());
  const Provenance theirs =
      is_restart(witness) ? folder.restart(witness).provenance : provenance_in_record(record_in(folder, witness), file);
  const std::vector<std::string> found = differences(theirs.settings, ours.settings);
  if (!found.empty()) return fmt::format("they belong to another case: {}", fmt::join(found, "; "));
  if (theirs.changes.size() <= ours.changes.size()) return std::nullopt;
  return "they come from a run that changed " + theirs.changes[ours.changes.size()];
}

void add_file_of(const InitialField& field, const std::string& role, std::vector<InputFile>& files) {
  if (const auto* stored = std::get_if<StoredArray>(&field.source)) files.push_back({stored->file, role + field.name});
}

}  // namespace

std::string record_in(const OutputFolder& folder, Output witness) {
  const std::filesystem::path file = folder.path(witness);
  const bool has_arrays = witness == Output::arrays || witness == Output::gradient || witness == Output::uq_samples ||
                          witness == Output::scan_cases;
  return has_arrays ? io::read_npz_text(file, record_entry).value_or("") : io::read_file(file);
}

bool has_own(const OutputFolder& folder, Output output, const Provenance& provenance) try {
  return folder.has(output) && !objection(folder, folder.witness_of(output), provenance);
} catch (const InputError&) {
  return false;
}

std::vector<FileGroup> file_groups(const OutputFolder& folder, const Outputs& outputs, const Provenance& provenance,
                                   const std::function<Standing(Output witness)>& own) {
  std::vector<FileGroup> groups;
  std::map<Output, std::size_t> places;
  for (const Output output : outputs) {
    const Output witness = folder.witness_of(output);
    const auto examine = [&folder, witness, provenance, own] {
      const std::optional<std::string> reason = objection(folder, witness, provenance);
      return reason ? Assessment{Standing::foreign, *reason} : Assessment{own(witness)};
    };
    if (places.try_emplace(witness, groups.size()).second) groups.push_back({.examine = examine});
    groups[places.at(witness)].files.push_back(folder.path(output));
  }
  return groups;
}

std::vector<InputFile> files_to_start_from(const Setup& setup) {
  std::vector<InputFile> files = joined(setup.inputs, setup.model.inputs);
  if (setup.resumes) return files;
  for (const InitialField& field : setup.fields) add_file_of(field, "the initial ", files);
  return files;
}

std::vector<InputFile> files_of_targets(const Setup& setup) {
  std::vector<InputFile> files;
  if (!setup.fit) return files;
  for (const Target& target : setup.fit->targets) {
    if (const auto* field = std::get_if<InitialField>(&target.value)) add_file_of(*field, "the target for ", files);
    if (const auto* field = std::get_if<InitialField>(&target.sigma)) add_file_of(*field, "the sigma of ", files);
  }
  return files;
}

}  // namespace wholestep::workflows
