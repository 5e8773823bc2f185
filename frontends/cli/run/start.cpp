#include "frontends/cli/run/start.h"

#include <fmt/format.h>

#include <optional>

#include "frontends/cli/run/restart.h"

namespace wholestep::cli {
namespace {

/// Why the results that go with a restart file are not those of `ours`, if they are not.
std::optional<std::string> objection(const std::filesystem::path& restart_file, const Provenance& ours) {
  if (!std::filesystem::exists(restart_file)) return "no restart file says which case they belong to";
  try {
    const Provenance theirs = read_restart(restart_file).provenance;
    const std::vector<std::string> found = differences(theirs.settings, ours.settings);
    if (!found.empty()) return fmt::format("they belong to another case: {}", fmt::join(found, "; "));
    if (!theirs.changes.empty()) return "they come from a run that changed " + theirs.changes.front();
    return std::nullopt;
  } catch (const InputError& error) {
    return fmt::format("their case is unknown, because {}", error.what());
  }
}

}  // namespace

void expect_no_other_case(const OutputFolder& folder, const Provenance& provenance) {
  const std::vector<Output> existing = folder.existing();
  if (existing.empty()) return;
  if (const std::optional<std::string> reason = objection(folder.path(Output::restart), provenance)) {
    throw InputError(
        fmt::format("this run would replace results such as {}, and {}\n"
                    "use another --output-dir to keep them, or --overwrite to replace them",
                    folder.path(existing.front()).string(), *reason));
  }
}

Start resumed_start(const OutputFolder& folder, const Case& setup) {
  const std::string file = folder.path(Output::restart);
  Restart restart = read_restart(file);
  if (const auto found = differences(restart.provenance.settings, setup.structure); !found.empty()) {
    throw InputError(fmt::format("{} is from another model, mesh or precision: {}", file, fmt::join(found, "; ")));
  }
  if (restart.step > setup.steps) {
    throw InputError(fmt::format("{} is at step {}, beyond time.steps = {}, which counts from the start of the run",
                                 file, restart.step, setup.steps));
  }
  Snapshot snapshot{.step = restart.step};
  for (const Quantity& field : setup.model.fields) snapshot.state.emplace_back(std::move(restart.state.at(field.name)));
  return {continued(restart.provenance, setup, restart.step), snapshot};
}

}  // namespace wholestep::cli
