#include "frontends/cli/run/start.h"

#include <fmt/format.h>

#include "frontends/cli/agreement.h"
#include "frontends/cli/drbx/restart.h"
#include "frontends/cli/run/beginning.h"
#include "frontends/cli/run/read_back.h"
#include "frontends/cli/scattered.h"
#include "frontends/io/file.h"

namespace wholestep::cli {
namespace {

std::filesystem::path latest_restart_file(const Case& setup) {
  return output_path(setup.output.folder, setup.name, latest_restart(setup.output.folder, setup.name));
}

Lineage lineage_of(const Restart& restart) {
  if (!restart.provenance.run.empty() || restart.step == 0) return {restart.provenance.run, restart.frame};
  // The first release marked no frame, but its settings show which was due.
  Settings settings = restart.provenance.settings;
  const std::int64_t every = std::strtoll(settings["output.every"].c_str(), nullptr, 10);
  if (settings["time.steps"] == to_toml(restart.step)) return {.frame = FrameMark{restart.step}};
  return {.frame = FrameMark{every > 0 ? restart.step / every * every : 0}};
}

/// The restart file of the run in the folder, if the case is a leg that starts from it.
std::optional<Restart> earlier_leg(const Case& setup) {
  if (!setup.drbx || setup.drbx->leg_origin.empty()) return std::nullopt;
  std::optional<Restart> latest = latest_restart_of(setup);
  const bool follows = latest && latest->checksum == setup.drbx->leg_origin &&
                       differences(latest->provenance.settings, setup.structure).empty();
  return follows ? latest : std::nullopt;
}

}  // namespace

Case read_case_to_run(const RunOptions& options) {
  Case setup = describe_case(options, Sharing::work_and_fields);
  if (setup.drbx && setup.drbx->restart_input) {
    on_lead([&] { setup.resumes = drbx::resumes_leg(setup, options); });
    setup.resumes = from_lead(setup.resumes);
  } else if (options.resume) {
    setup.resumes = true;
    expect_same_beginning(setup, file_to_resume(setup));
  }
  complete_case(setup, options);
  return setup;
}

std::optional<Restart> latest_restart_of(const Case& setup) try {
  return read_restart(latest_restart_file(setup));
} catch (const InputError&) {
  return std::nullopt;
}

std::filesystem::path file_to_resume(const Case& setup) {
  std::filesystem::path file = latest_restart_file(setup);
  if (!std::filesystem::exists(file)) throw InputError("--resume: there is no restart file " + file.string());
  return file;
}

// The summary is written last. Without one, the final fields have to serve.
bool has_results_of(std::int64_t step, const Case& setup) try {
  const OutputPlan& plan = setup.output;
  if (!exists(plan.path(setup.name, Output::final_fields))) return false;
  if (!plan.includes(Output::summary)) return true;
  const std::filesystem::path file = plan.path(setup.name, Output::summary);
  const nlohmann::json summary = parse_saved_json(io::read_file(file), file);
  return summary.at("status") == "finished" && summary.at("steps") == step;
} catch (const InputError&) {
  return false;
} catch (const nlohmann::json::exception&) {
  return false;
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
  Start start{continued(restart.provenance, setup, restart.step), {.step = restart.step}, lineage_of(restart)};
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
  const std::optional<Restart> earlier = earlier_leg(setup);
  const Snapshot first{setup.first_step, simulation.to_state(fields)};
  if (!on_every_rank(earlier.has_value())) return {provenance_of(setup, fields), first};
  return {continued(earlier->provenance, setup, setup.first_step), first, lineage_of(*earlier)};
}

}  // namespace wholestep::cli
