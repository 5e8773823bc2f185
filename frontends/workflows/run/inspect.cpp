#include <fmt/core.h>
#include <wholestep/case.h>
#include <wholestep/machine.h>

#include <algorithm>
#include <sstream>

#include "frontends/workflows/common/placement.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/run/simulation.h"

namespace wholestep::workflows {
namespace {

std::string as_comments(const std::string& text) {
  std::istringstream lines(text);
  std::string comments;
  for (std::string line; std::getline(lines, line);) comments += line.empty() ? "#\n" : "# " + line + "\n";
  return comments;
}

std::int64_t frame_count(const Setup& setup) {
  const std::int64_t every = setup.output.every > 0 ? setup.output.every : std::max<std::int64_t>(setup.steps, 1);
  return 1 + (setup.steps + every - 1) / every;
}

std::string needs_text(const Setup& setup, const Placement& placement, const Simulation& simulation,
                       const Observation& seen) {
  double frame_bytes = 0;
  for (const Tensor& field : joined(seen.fields, seen.profiles)) frame_bytes += field.array().bytes().size();
  const std::int64_t frames = frame_count(setup);

  std::string text = setup.overview;
  text += fmt::format("Device: {}\n", placement.running_with(simulation.threads()));
  text += fmt::format("Memory: about {} for the grid, of {} available on the host\n",
                      format_bytes(setup.estimated_bytes()), format_bytes(memory_limit()));
  text += fmt::format("History: {} up to t = {:g}, {}\n", counted(frames, "frame"),
                      setup.start_time + setup.steps * setup.dt, format_bytes(frames * frame_bytes));
  if (const std::int64_t every = setup.output.trace_every; every > 0) {
    const std::int64_t samples = setup.steps / every + 1;
    text += fmt::format("Traces: {}, {}\n", counted(samples, "sample"),
                        format_bytes(8.0 * samples * (simulation.probe().width() + 2)));
  }
  for (const Tensor& limit : seen.stable_step)
    text += fmt::format("Stability limit: {} of about {:.2g}\n", to_toml(setup.dt_key), limit.item());
  for (const ProgramReport& program : simulation.reports()) {
    text += "\n" + work_table(program, placement.compile.device);
  }
  return text;
}

Setup prepare_to_inspect(const Case& subject, const Options& options, Reporter& reporter) {
  expect_one_rank("inspect", "it describes the programs of one process");
  return prepare(subject, options, Use::check_of_run, reporter);
}

Result inspect_case(const Case& subject, const Options& options, Reporter& reporter) {
  const Setup setup = prepare_to_inspect(subject, options, reporter);
  const Placement placement = place_to_run(options, workload_of(setup), reporter);
  const Tensors fields = setup.initial_fields();
  Simulation simulation(setup, placement.compile);
  const Tensors state = simulation.to_state(fields);
  simulation.prepare(state);
  const Observation seen = simulation.observe(state);
  warn_of_lost_detail(setup, fields, seen.fields, reporter);
  warn_of_long_step(setup, seen.stable_step, reporter);
  const Costs costs{.device = placement.compile.device,
                    .threads = simulation.threads(),
                    .programs = simulation.reports(),
                    .compile_seconds = simulation.compile_seconds()};
  return reporter.result(setup.resolved_deck + "\n" + as_comments(needs_text(setup, placement, simulation, seen)),
                         costs, {}, options.profile ? as_comments("\n" + phase_table(costs.programs)) : "");
}

std::string dump_case(const Case& subject, std::string_view stage, const Options& options, Reporter& reporter) {
  const Setup setup = prepare_to_inspect(subject, options, reporter);
  const Placement placement = place_to_compile(options, workload_of(setup), reporter);
  return Simulation(setup, placement.compile).dump(stage, setup.initial_fields());
}

}  // namespace

}  // namespace wholestep::workflows

namespace wholestep {

Result inspect(const Case& subject, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer, std::bind_front(workflows::inspect_case, subject));
}

std::string dump(const Case& subject, std::string_view stage, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer, std::bind_front(workflows::dump_case, subject, stage));
}

}  // namespace wholestep
