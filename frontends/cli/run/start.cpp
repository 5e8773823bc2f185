#include "frontends/cli/run/start.h"

#include <fmt/format.h>

#include "frontends/cli/run/restart.h"

namespace wholestep::cli {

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
  for (const std::string& part : setup.model.state_names()) {
    if (!restart.state.contains(part)) throw InputError(fmt::format("{} lacks the field '{}'", file, part));
    snapshot.state.emplace_back(std::move(restart.state.at(part)));
  }
  return {continued(restart.provenance, setup, restart.step), snapshot};
}

}  // namespace wholestep::cli
