#include "frontends/workflows/case/survey.h"

#include <cmath>

namespace wholestep::workflows {
namespace {

constexpr std::size_t most_corners = 64;
/// In values of fields times steps: some tens of milliseconds. A step with solves counts for several.
constexpr double rehearsed_work = 4e6;
constexpr double least_work_of_step = 64;
constexpr double cost_of_solves = 16;
/// Enough for a rough start to smooth out, and too few for chaos to show.
constexpr std::int64_t least_compared_steps = 8;
constexpr std::int64_t most_compared_steps = 64;

Tensor fastest_after(const Evolution& evolution, const std::vector<Field>& declared, Tensors fields,
                     const Tensors& parameters, const Tensor& time) {
  const Tensors rates = evolution.rates(evolution.start(fields, parameters), parameters);
  for (std::size_t i = 0, k = 0; i < fields.size(); ++i) {
    if (declared[i].evolves) fields[i] = fields[i] + astype(time, fields[i].dtype()) * rates[k++];
  }
  return evolution.fastest_rate(evolution.start(fields, parameters), parameters);
}

std::vector<Conditions> starts_of(const Setup& setup) {
  std::vector<Input> inputs;
  std::vector<std::vector<double>> corners{{}};
  for (const auto& [input, least, most] : setup.method.ranges) {
    if (corners.size() == most_corners) break;
    if (input.is_field()) continue;
    inputs.push_back(input);
    const std::size_t count = corners.size();
    corners = joined(corners, corners);
    for (std::size_t k = 0; k < corners.size(); ++k) corners[k].push_back(k < count ? least : most);
  }
  std::vector<Conditions> starts{conditions_of(setup, inputs)};
  if (inputs.empty()) return starts;
  const Substitution substitution(setup, inputs);
  for (const std::vector<double>& corner : corners)
    starts.push_back(substitution.moved_to(Array({std::ssize(corner)}, corner), starts.front()));
  return starts;
}

}  // namespace

Survey::Survey(const Setup& setup, const Options& options)
    : setup_(setup), options_(setup.sharded({.threads = options.threads})), starts_(starts_of(setup)) {}

double Survey::time_scales(const Integrator& integrator) {
  const bool is_split = integrator.splits && setup_.evolution->equations().split.rest;
  const auto [known, is_new] = time_scales_.try_emplace(is_split);
  double& most = known->second;
  if (!is_new) return most;
  const Evolution evolution = setup_.evolution->under(is_split ? imex_steps() : ssprk3_steps());
  const Program after(std::bind_front(fastest_after, evolution, setup_.model.system.fields), options_);
  const double whole = is_split ? time_scales(rk4_steps()) : 0;
  for (const Conditions& start : starts_) {
    const double dt = start.dt.item();
    const double first = dt * after(start.fields, start.parameters, 0.0).item();
    const double later = dt * after(start.fields, start.parameters, dt / std::max({1.0, first, whole})).item();
    most = std::isnan(first + most) ? first + most : std::max({most, first, later});
  }
  return most;
}

Rehearsal Survey::rehearsal_of(const Integrator& integrator) const {
  Setup trial = setup_;
  trial.model.integrator = integrator;
  trial.evolution = setup_.evolution->under(integrator);
  const double values = static_cast<double>(count_of(setup_.model.shape()) * std::ssize(setup_.fields));
  const double work = std::max(values, least_work_of_step) * (trial.evolution->iterates() ? cost_of_solves : 1);
  const auto affordable = static_cast<std::int64_t>(rehearsed_work / work) / std::ssize(starts_);
  // On a large mesh, a step that is stable for the shortest waves is accurate for those that matter.
  if (setup_.steps == 0 || (affordable < least_compared_steps && !integrator.splits)) return Rehearsal::sound;
  const std::int64_t steps = std::min(setup_.steps, std::max(affordable, least_compared_steps));
  Simulation simulation(trial, options_);
  Rehearsal worst = Rehearsal::sound;
  for (const Conditions& start : starts_) {
    simulation.use(start.parameters, start.dt);
    worst = std::max(worst, rehearse(simulation, start.fields, steps, std::min(steps, most_compared_steps)));
  }
  return worst;
}

double Survey::scale() const {
  const Conditions& start = starts_.front();
  std::optional<double> least;
  for (std::size_t i = 0; i < start.fields.size(); ++i) {
    const double peak = peak_of(start.fields[i]);
    if (setup_.model.system.fields[i].evolves && peak > 0) least = std::min(least.value_or(1), peak);
  }
  if (least) return *least;
  const Program rates_at(
      [evolution = setup_.evolution->under(ssprk3_steps())](const Tensors& fields, const Tensors& parameters,
                                                            const Tensor& time) {
        return evolution.rates(evolution.restart(evolution.start(fields, parameters), parameters, time), parameters);
      },
      options_);
  double most = 0;
  for (const double share : {0.0, 0.3, 1.0}) {
    for (const Tensor& rate : rates_at(start.fields, start.parameters, setup_.start_time + share * setup_.dt))
      most = std::max(most, setup_.dt * peak_of(rate));
  }
  // The tail of a pulse that is still to come says nothing of its size.
  constexpr double least_telling = 1e-30;
  return most > least_telling ? std::min(most, 1.0) : 1;
}

}  // namespace wholestep::workflows
