#include "frontends/workflows/case/setup.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <sstream>

#include "frontends/io/spelling.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::workflows {
namespace {

bool may_cut(const Domain& domain, const Axis& axis) { return std::ranges::count(domain.whole_axes, axis.name) == 0; }

/// Such as "only z may be cut, since ...".
std::string limits_of(const Domain& domain) {
  std::vector<Axis> free = domain.axes;
  std::erase_if(free, [&](const Axis& axis) { return !may_cut(domain, axis); });
  return fmt::format("only {} may be cut, since {}", io::listed(names_of(free)), domain.why_whole);
}

void expect_possible(const Domain& domain, const Shape& asked) {
  const auto refuse = [&](const std::string& problem) {
    throw InputError(fmt::format("--ranks {} {}", fmt::join(asked, ","), problem));
  };
  if (asked.size() != domain.axes.size()) refuse("must give a number for each of " + io::listed(names_of(domain.axes)));
  const double total = std::reduce(asked.begin(), asked.end(), 1.0, std::multiplies<double>());
  if (total != ranks::count()) {
    refuse(fmt::format("multiplies to {}, but this job has {}", total, counted(ranks::count(), "rank")));
  }
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const Axis& axis = domain.axes[i];
    if (asked[i] > 1 && !may_cut(domain, axis)) refuse(fmt::format("cuts {}, but {}", axis.name, limits_of(domain)));
    if (asked[i] > axis.size) refuse(fmt::format("cuts {}, which has only {}", axis.name, counted(axis.size, "cell")));
  }
}

Shape best_process_grid(const Domain& domain) try {
  Sharding free{.grid = domain.shape()};
  for (const Axis& axis : domain.axes) free.parts.push_back(may_cut(domain, axis) ? 0 : 1);
  return ranks::parts_of(free);
} catch (const InputError&) {
  throw InputError(fmt::format("{} cells cannot be shared among {} ranks so that each has a box of them{}",
                               fmt::join(domain.shape(), " x "), ranks::count(),
                               domain.whole_axes.empty() ? "" : ": " + limits_of(domain)));
}

/// How many ranks lie along each axis: as `asked`, if that is not empty, and otherwise so that halos are smallest.
Shape choose_process_grid(const System& system, const Shape& asked) {
  const Domain& domain = system.domain;
  if (std::ranges::none_of(domain.axes, std::bind_front(may_cut, domain))) {
    expect_one_rank(fmt::format("the model '{}'", system.title), domain.why_whole);
  }
  if (asked.empty()) return best_process_grid(domain);
  expect_possible(domain, asked);
  return asked;
}

/// Of the operations of a step and its diagnostics, wherever those are written, and of the tensors that they capture.
std::string checksum_of_equations(const Setup& setup) {
  const Program program(
      [&](const Tensors& fields, const Tensors& parameters, const Tensor& dt) {
        const Evolution& evolution = *setup.evolution;
        const Tensors state = evolution.step(evolution.start(fields, parameters), parameters, dt);
        return joined(joined(evolution.fields(state, parameters), evolution.diagnostics(state, parameters)),
                      evolution.profiles(state, parameters));
      },
      setup.sharded({}));
  const auto zeros_in = [&](const ranks::Box& box) { return Array(setup.precision, box.shape); };
  const Tensors fields(setup.fields.size(), make_by_boxes(setup.sharding, setup.model.shape(), zeros_in));
  std::istringstream graph(program.dump("graph", fields, setup.parameter_tensors(), setup.dt));
  Checksum checksum;
  for (std::string line; std::getline(graph, line);) checksum.add(std::string_view(line).substr(0, line.find("  //")));
  read_on_lead(program.captured(fields, setup.parameter_tensors(), setup.dt), [&](const auto& arrays) {
    for (const io::LazyArray& array : arrays) checksum.add(array);
  });
  return "checksum " + from_lead(checksum).text();
}

}  // namespace

std::pair<std::int64_t, double> Deadline::steps_from(double start) const {
  const double slack = 1e-12 * time;
  const double count = std::max(0.0, std::ceil((time - start - slack) / longest_step));
  const bool fits = count == 0 || std::abs(start + count * longest_step - time) <= slack;
  return {static_cast<std::int64_t>(count), fits ? longest_step : (time - start) / count};
}

double Setup::estimated_bytes() const {
  // In floating point, since the grids worth refusing include those that overflow an integer.
  double bytes = model.system.reals_per_cell * itemsize(precision);
  for (std::size_t i = 0; i < model.axes().size(); ++i) {
    bytes *= std::ceil(1.0 * model.axes()[i].size / (sharding.grid.empty() ? 1 : sharding.parts[i]));
  }
  return bytes;
}

Tensors Setup::initial_fields() const {
  Tensors values;
  for (const InitialField& field : fields) values.push_back(make_field(field, model, precision, sharding));
  return values;
}

CompileOptions Setup::sharded(CompileOptions options) const {
  options.sharding = sharding;
  return options;
}

void read_schedule(const Key& dt, const Key& steps, Setup& setup) {
  setup.dt = dt.live().positive_real();
  setup.steps = steps.integer(0, max_steps);
  setup.dt_key = dt.path();
  setup.steps_key = steps.path();
}

Setup without_steps(Setup setup) {
  if (!setup.method.name.empty()) setup.model.integrator = rk4_steps();
  setup.method = {};
  setup.lacks_schedule.clear();
  setup.steps = 0;
  setup.deadline.reset();
  setup.averages = false;
  setup.output.trace_every = 0;
  setup.output.movie = false;
  return setup;
}

void expect_to_fit_in_memory(const Setup& setup, double bytes) {
  const std::int64_t limit = memory_limit();
  if (bytes <= limit) return;
  throw InputError(fmt::format("{} is too large: {} cells need about {} of memory in {}{}, and this process may use {}",
                               setup.mesh_context, fmt::join(setup.model.shape(), " x "), format_bytes(bytes),
                               to_string(setup.precision), ranks::count() > 1 ? " on each rank" : "",
                               format_bytes(limit)));
}

Setup prepare(const Case& subject, const Options& options, Use use, Reporter& reporter) {
  Setup setup = subject.setup();
  if (!setup.lacks_schedule.empty()) throw InputError(setup.lacks_schedule);
  if (use != Use::ensemble) {
    setup.sharding = {setup.model.shape(), choose_process_grid(setup.model.system, options.ranks),
                      use != Use::derivatives};
  }
  expect_to_fit_in_memory(setup, setup.estimated_bytes());
  if (options.case_name) expect_case_name(*options.case_name, "--case-name");
  setup.output.case_name = options.case_name.value_or(setup.name());
  setup.output.folder = options.output_dir.value_or(setup.output.folder);
  setup.output.restarts = std::make_shared<RestartCache>();
  std::ranges::for_each(setup.warnings, reporter.warner());

  const Stopwatch stopwatch;
  subject.setup().find_start(setup, options, use, reporter);
  setup.evolution.emplace(setup.model.system, setup.model.integrator,
                          RunConstants{.precision = setup.precision,
                                       .dt = setup.dt,
                                       .start_time = setup.start_time,
                                       .parameters = setup.named_parameters(),
                                       .initial_fields = [&] { return setup.initial_fields(); },
                                       .options = setup.sharded({.threads = options.threads})});
  for (const std::string& note : setup.model.notes) reporter.note(note);
  if (setup.deadline && setup.dt != setup.deadline->longest_step)
    reporter.note(fmt::format("dt is shortened to {:g}, so that step {} is at time.end", setup.dt, setup.steps));
  choose_method(setup, options, setup.resumes, reporter);
  if (setup.has_own_equations) setup.solver["the system of equations"] = checksum_of_equations(setup);
  setup.folding_seconds += stopwatch.seconds();
  return setup;
}

}  // namespace wholestep::workflows
