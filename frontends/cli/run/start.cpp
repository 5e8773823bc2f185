#include "frontends/cli/run/start.h"

#include <fmt/format.h>

#include "frontends/cli/agreement.h"
#include "frontends/cli/drbx/restart.h"
#include "frontends/cli/scattered.h"

namespace wholestep::cli {
namespace {

std::filesystem::path latest_restart_file(const Case& setup) {
  return output_path(setup.output.folder, setup.name, latest_restart(setup.output.folder, setup.name));
}

/// That of the run in the folder, if the case starts where that run ends.
std::optional<Provenance> earlier_leg(const Case& setup) try {
  if (!setup.drbx || !setup.drbx->restart_checksum) return std::nullopt;
  const Restart latest = read_restart(latest_restart_file(setup));
  return latest.checksum == setup.drbx->restart_checksum ? std::optional(latest.provenance) : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

std::filesystem::path file_to_resume(const Case& setup) {
  std::filesystem::path file = latest_restart_file(setup);
  if (!std::filesystem::exists(file)) throw InputError("--resume: there is no restart file " + file.string());
  return file;
}

Start resumed_start(const Case& setup, Simulation& simulation) {
  const std::string file = file_to_resume(setup);
  Restart restart = read_restart(file);
  expect_structure(restart, setup.structure, file);
  if (restart.step > setup.last_step()) {
    throw InputError(fmt::format(
        "{} is at step {}, beyond {} = {}, which counts from {}", file, restart.step, to_toml(setup.steps_key),
        setup.steps, setup.first_step > 0 ? fmt::format("step {}", setup.first_step) : "the start of the run"));
  }
  if (setup.drbx) restart = drbx::in_own_layout(std::move(restart), setup);
  Start start{continued(restart.provenance, setup, restart.step), {.step = restart.step}, true};
  Tensors& state = start.snapshot.state;
  for (const std::string& part : setup.model.state_names()) {
    if (!restart.state.contains(part)) throw InputError(fmt::format("{} lacks the field '{}'", file, part));
    state.push_back(read_by_boxes(setup.sharding, restart.state.at(part)));
  }
  // An adaptive integrator has run ahead of the fields, with the numbers that held until now.
  if (setup.drbx && start.provenance.changes != restart.provenance.changes) {
    state = simulation.to_state(setup.initial_fields());
  }
  return start;
}

Start start_from(const Tensors& fields, const Case& setup, Simulation& simulation) {
  const std::optional<Provenance> earlier = earlier_leg(setup);
  const bool continues = on_every_rank(earlier.has_value());
  return {continues ? continued(*earlier, setup, setup.first_step) : provenance_of(setup, fields),
          {setup.first_step, simulation.to_state(fields)},
          continues};
}

}  // namespace wholestep::cli
