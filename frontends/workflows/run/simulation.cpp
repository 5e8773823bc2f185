#include "frontends/workflows/run/simulation.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "frontends/workflows/common/ranks.h"

namespace wholestep::workflows {
namespace {

/// Above this, what runs is visibly not what was asked for.
constexpr double tolerable_loss = 0.1;
/// Stability limits are estimates, so only a step that is longer by this factor is sure to be too long.
constexpr double tolerable_excess = 2;
/// What a fit, a scan or an ensemble is taken to cost.
constexpr double usual_runs_of_study = 30;

Observation observe_with(const Evolution& evolution, const Tensors& state, const Tensors& parameters) {
  const std::optional<Tensor> limit = evolution.stable_step(state, parameters);
  return {evolution.fields(state, parameters), evolution.diagnostics(state, parameters),
          limit ? Tensors{*limit} : Tensors(), evolution.profiles(state, parameters),
          evolution.left_out(state, parameters)};
}

/// A result is a copy, so scalars stand in for the parts that the caller has already.
Tensors advance_with(const Evolution& evolution, const Tensors& state, const Tensors& parameters, const Tensor& dt,
                     const Tensor& steps) {
  return evolution.with_fixed_fields(evolution.advance(state, parameters, dt, steps), Tensors(state.size()));
}

auto steady_of(const Evolution& evolution) {
  return [&](const Tensors& start, const Tensors& parameters) { return evolution.steady(start, parameters); };
}

double sum_over_ranks(double mine) {
  const std::vector<double> all = from_each_rank(mine);
  return std::reduce(all.begin(), all.end());
}

/// |supplied - kept| / |supplied| in the 2-norm.
double relative_loss(const Tensor& supplied, const Tensor& kept) {
  const Array wide_supplied = ranks::own_part(supplied).astype(DType::float64);
  const Array wide_kept = ranks::own_part(kept).astype(DType::float64);
  const std::span<const double> before = wide_supplied.values<double>();
  const std::span<const double> after = wide_kept.values<double>();
  double lost = 0;
  double total = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    lost += (before[i] - after[i]) * (before[i] - after[i]);
    total += before[i] * before[i];
  }
  total = sum_over_ranks(total);
  return total > 0 ? std::sqrt(sum_over_ranks(lost) / total) : 0;
}

/// Zeros in the form of a state. Recording finds that form, and needs no device.
Tensors blank_state(const Evolution& evolution, const Tensors& fields, const Tensors& parameters,
                    const Sharding& sharding) {
  Tensors blank;
  const auto note_form = [&](const Tensors& recorded) {
    Tensors state = evolution.start(recorded, parameters);
    for (const Tensor& part : state) {
      const auto zeros_in = [&](const ranks::Box& box) { return Array(part.dtype(), box.shape); };
      blank.push_back(make_by_boxes(sharding, part.shape(), zeros_in));
    }
    return state;
  };
  std::ignore = compile(note_form, {.sharding = sharding}).dump("graph", fields);
  return blank;
}

}  // namespace

Simulation::Simulation(const Setup& setup, const CompileOptions& options)
    : evolution_(*setup.evolution),
      options_(setup.sharded(options)),
      parameters_(setup.parameter_tensors()),
      dt_(setup.dt),
      to_state_(std::bind_front(&Evolution::start, evolution_), options_),
      advance_(std::bind_front(advance_with, evolution_), options_),
      observe_(std::bind_front(observe_with, evolution_), options_),
      probe_(setup),
      samples_(setup.output.trace_every > 0),
      sample_(std::bind_front(probe_, evolution_), options_),
      takes_steps_(!setup.seeks_steady_state),
      compile_seconds_(setup.folding_seconds) {}

Tensors Simulation::to_state(const Tensors& fields) {
  const Stopwatch stopwatch;
  to_state_.prepare(fields, parameters_);
  compile_seconds_ += stopwatch.seconds();
  return to_state_(fields, parameters_);
}

Tensors Simulation::restart(const Tensors& state, double time) const {
  return compile(std::bind_front(&Evolution::restart, evolution_), options_)(state, parameters_, Tensor(time));
}

void Simulation::prepare(const Tensors& state) {
  const Stopwatch stopwatch;
  if (takes_steps_) advance_.prepare(state, parameters_, dt_, 0);
  observe_.prepare(state, parameters_);
  if (samples_) sample_.prepare(state, parameters_);
  compile_seconds_ += stopwatch.seconds();
}

void Simulation::prepare_all(const Tensors& fields) {
  to_state_.prepare(fields, parameters_);
  prepare(blank_state(evolution_, fields, parameters_, options_.sharding));
}

Tensors Simulation::advance(const Tensors& state, std::int64_t steps, double fraction) const {
  return evolution_.with_fixed_fields(advance_(state, parameters_, Tensor(fraction * dt_.item()), steps), state);
}

Steady<Tensors> Simulation::steady(const Tensors& state) {
  const Stopwatch stopwatch;
  const Program program(steady_of(evolution_), options_);
  program.prepare(state, parameters_);
  compile_seconds_ += stopwatch.seconds();
  return program(state, parameters_);
}

Observation Simulation::observe(const Tensors& state) const { return observe_(state, parameters_); }

std::vector<double> Simulation::sample(const Tensors& state) const {
  const Tensor taken = sample_(state, parameters_);
  const Array whole = ranks::is_scattered(taken) ? ranks::collect(taken) : taken.array();
  return {whole.values<double>().begin(), whole.values<double>().end()};
}

bool Simulation::leaves_host_free() const {
  return options_.device == Device::cuda && !options_.profile && ranks::count() == 1;
}

Cost Simulation::estimate(const Tensors& fields) const {
  const Tensors state = blank_state(evolution_, fields, parameters_, options_.sharding);
  if (takes_steps_) return advance_.estimate(state, parameters_, dt_, 0);
  return compile(steady_of(evolution_), options_).estimate(state, parameters_);
}

std::string Simulation::dump(std::string_view stage, const Tensors& fields) const {
  return advance_.dump(stage, blank_state(evolution_, fields, parameters_, options_.sharding), parameters_, dt_, 0);
}

std::vector<ProgramReport> Simulation::reports() const {
  std::vector<ProgramReport> all{{"Time stepping", advance_.report()},
                                 {"Frames and diagnostics", observe_.report()},
                                 {"Samples of the traces", sample_.report()},
                                 {"Initial state", to_state_.report()}};
  std::erase_if(all, [](const ProgramReport& program) { return program.report.kernels.empty(); });
  return all;
}

Workload workload_of(const Setup& setup, Use use) {
  const double runs = use == Use::run || use == Use::check_of_run ? 1 : usual_runs_of_study;
  const auto seconds = [&setup, runs](const CompileOptions& options) {
    const Cost cost = Simulation(setup, options).estimate(setup.initial_fields());
    return runs * (cost.rest.seconds + static_cast<double>(setup.steps) * cost.step.seconds);
  };
  return {seconds, setup.estimated_bytes()};
}

std::function<Observation(const Tensors&, const Tensors&)> first_observation(const Setup& setup) {
  return [evolution = *setup.evolution](const Tensors& fields, const Tensors& parameters) {
    return observe_with(evolution, evolution.start(fields, parameters), parameters);
  };
}

void warn_of_lost_detail(const Setup& setup, const Tensors& supplied, const Tensors& kept, Reporter& reporter) {
  for (std::size_t i = 0; i < setup.fields.size(); ++i) {
    // Noise fills every mode, and nobody wants those in particular.
    if (std::holds_alternative<Noise>(setup.fields[i].source)) continue;
    const double loss = relative_loss(supplied[i], kept[i]);
    if (loss <= tolerable_loss) continue;
    reporter.warn(
        fmt::format("{} has detail that the mesh cannot carry; removing it changes the field by {:.0f}% (rms)",
                    setup.fields[i].context, 100 * loss));
  }
}

void warn_of_long_step(const Setup& setup, const Tensors& stable_step, Reporter& reporter) {
  if (stable_step.empty() || setup.steps == 0) return;
  const double limit = stable_step.front().item();
  if (setup.dt > tolerable_excess * limit) {
    reporter.warn(
        fmt::format("{} = {:g} is {:.3g} times the stability limit, which is about {:.2g} on this mesh; "
                    "the run is likely to blow up",
                    to_toml(setup.dt_key), setup.dt, setup.dt / limit, limit));
  }
}

}  // namespace wholestep::workflows
