#include "frontends/cli/inspect.h"

#include <fmt/core.h>
#include <wholestep/machine.h>

#include <algorithm>
#include <sstream>

#include "frontends/cli/agreement.h"
#include "frontends/cli/console.h"
#include "frontends/cli/drbx/run_keys.h"
#include "frontends/cli/placement.h"
#include "frontends/cli/simulation.h"
#include "frontends/cli/tables.h"

namespace wholestep::cli {
namespace {

std::string as_comments(const std::string& text) {
  std::istringstream lines(text);
  std::string comments;
  for (std::string line; std::getline(lines, line);) comments += line.empty() ? "#\n" : "# " + line + "\n";
  return comments;
}

std::int64_t frame_count(const Case& setup) {
  const std::int64_t every = setup.output.every > 0 ? setup.output.every : std::max<std::int64_t>(setup.steps, 1);
  return 1 + (setup.steps + every - 1) / every;
}

std::string costs(const Case& setup, const Placement& placement, const Simulation& simulation,
                  const Observation& seen) {
  double frame_bytes = 0;
  for (const Tensor& field : seen.fields) frame_bytes += field.array().bytes().size();
  const std::int64_t frames = frame_count(setup);

  std::string text = setup.drbx ? drbx::overview(setup) : "";
  text += fmt::format("Device: {}\n", placement.running_with(simulation.threads()));
  text += fmt::format("Memory: about {} for the grid, of {} available on the host\n",
                      format_bytes(setup.estimated_bytes()), format_bytes(memory_limit()));
  text += fmt::format("History: {} up to t = {:g}, {}\n", counted(frames, "frame"),
                      setup.start_time + setup.steps * setup.dt, format_bytes(frames * frame_bytes));
  for (const Tensor& limit : seen.stable_step)
    text += fmt::format("Stability limit: {} of about {:.2g}\n", to_toml(setup.dt_key), limit.item());
  for (const ProgramReport& program : simulation.reports()) {
    text += "\n" + work_table(program, placement.compile.device);
  }
  return text;
}

}  // namespace

void inspect(const DeckOptions& options, const std::optional<std::string>& dump) {
  expect_one_rank("inspect", "it describes the programs of one process");
  const Case setup = read_case(options, Sharing::work_and_fields);
  const Placement placement = (dump ? place_to_compile : place_to_run)(options, workload_of(setup));
  const Tensors fields = setup.initial_fields();
  Simulation simulation(setup, placement.compile);
  if (dump) {
    print(simulation.dump(*dump, fields));
    return;
  }

  const Tensors state = simulation.to_state(fields);
  simulation.prepare(state);
  const Observation seen = simulation.observe(state);
  warn_of_lost_detail(setup, fields, seen.fields);
  warn_of_long_step(setup, seen.stable_step);
  if (!options.quiet) print(setup.resolved_deck + "\n" + as_comments(costs(setup, placement, simulation, seen)));
  if (options.compile.profile) print(as_comments("\n" + phase_table(simulation.reports())));
}

}  // namespace wholestep::cli
