#include "frontends/cli/run/ownership.h"

#include <fmt/format.h>

#include <optional>

#include "frontends/cli/drbx/restart.h"
#include "frontends/cli/run/record.h"
#include "frontends/cli/run/restart.h"
#include "frontends/io/file.h"
#include "frontends/io/npz.h"

namespace wholestep::cli {

namespace {

/// Why the results that go with a witness are not those of `ours`, if they are not.
std::optional<std::string> objection(const OutputFolder& folder, Output witness, const Provenance& ours) {
  const std::filesystem::path file = folder.path(witness);
  if (!folder.has(witness)) return fmt::format("no {} says which case they belong to", file.filename().string());
  const Provenance theirs =
      is_restart(witness) ? read_restart(file).provenance : provenance_in_record(record_in(folder, witness), file);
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
  const bool has_arrays = witness == Output::arrays || witness == Output::gradient || witness == Output::uq_samples;
  return has_arrays ? io::read_npz_text(file, record_entry).value_or("") : io::read_file(file);
}

bool has_own(const OutputFolder& folder, Output output, const Provenance& provenance) try {
  return folder.has(output) && !objection(folder, folder.witness_of(output), provenance);
} catch (const InputError&) {
  return false;
}

std::vector<Holding> holdings_of(const OutputFolder& folder, const Outputs& outputs, const Provenance& provenance,
                                 const std::function<Standing(Output witness)>& own) {
  std::vector<Holding> holdings;
  std::map<Output, std::size_t> places;
  for (const Output output : outputs) {
    const Output witness = folder.witness_of(output);
    const auto examine = [&folder, witness, provenance, own] {
      const std::optional<std::string> reason = objection(folder, witness, provenance);
      return reason ? Testimony{Standing::foreign, *reason} : Testimony{own(witness)};
    };
    if (places.try_emplace(witness, holdings.size()).second) holdings.push_back({.examine = examine});
    holdings[places.at(witness)].files.push_back(folder.path(output));
  }
  return holdings;
}

std::vector<InputFile> files_to_start_from(const Case& setup, const DeckOptions& options) {
  std::vector<InputFile> files{{options.deck, "the deck"}};
  if (setup.resumes) return files;
  if (setup.drbx && setup.drbx->restart_input && !drbx::replaces_restart_input(setup)) {
    files.push_back({*setup.drbx->restart_input, "the restart file to start from"});
  }
  for (const InitialField& field : setup.fields) add_file_of(field, "the initial ", files);
  return files;
}

std::vector<InputFile> files_of_targets(const Case& setup) {
  std::vector<InputFile> files;
  if (!setup.fit) return files;
  for (const Target& target : setup.fit->targets) {
    if (const auto* field = std::get_if<InitialField>(&target.value)) add_file_of(*field, "the target for ", files);
  }
  return files;
}

}  // namespace wholestep::cli
