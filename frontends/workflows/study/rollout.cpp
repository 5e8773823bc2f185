#include "frontends/workflows/study/rollout.h"

#include <fmt/core.h>
#include <wholestep/control.h>
#include <wholestep/ops.h>

#include <algorithm>

namespace wholestep::workflows {
namespace {

void expect_steps_to_average(const Setup& setup, const Observable& average) {
  if (setup.seeks_steady_state)
    throw InputError(average.name + " is an average over time, and a steady state has none");
  if (setup.average_after < setup.steps) return;
  throw InputError(fmt::format("{} would cover no steps: time.average_after is {}, and must be below {} = {}",
                               average.name, setup.average_after, to_toml(setup.steps_key), setup.steps));
}

Tensor profile_of(const Tensor& field, const Shape& shape) { return mean(reshape(field, {shape.front(), -1}), 1); }

}  // namespace

Rollout::Rollout(const Setup& setup, std::vector<Input> inputs, std::vector<Observable> observables, StartsFrom start)
    : evolution_(*setup.evolution),
      substitution_(setup, std::move(inputs)),
      observables_(std::move(observables)),
      seeks_steady_state_(setup.seeks_steady_state),
      free_fields_(start == StartsFrom::any_fields || std::ranges::any_of(substitution_.inputs(), &Input::is_field)) {
  for (const Observable& observable : observables_) {
    if (!observable.is_average()) continue;
    expect_steps_to_average(setup, observable);
    averaged_.push_back(observable);
  }
}

Evolution Rollout::evolution_at(const Tensor& point, const Conditions& moved) const {
  return evolution_.varied({.parameters = substitution_.named(moved.parameters),
                            .reshapes = substitution_.reshapes(),
                            .numbers = substitution_.numbers_at(point),
                            .dt = moved.dt,
                            .free_fields = free_fields_});
}

Evaluation Rollout::operator()(const Tensor& point, const Conditions& conditions) const {
  const auto [values, diagnostics] = observe(point, substitution_.moved_to(point, conditions));
  return {pack(values), diagnostics};
}

Observed Rollout::observe(const Tensor& point, const Conditions& moved) const {
  const Evolution evolution = evolution_at(point, moved);
  const auto [state, sums] = run(evolution, moved);
  const Tensors diagnostics = evolution.diagnostics(state, moved.parameters);
  // A derived field may take a solve, so the fields are found only if they are wanted.
  const auto field = [&](std::size_t index) { return evolution.fields(state, moved.parameters).at(index); };
  Tensors values;
  auto next_sum = sums.begin();
  for (const auto& [name, kind, index, shape, axes] : observables_) {
    switch (kind) {
      case Observable::Kind::last_value: values.push_back(diagnostics.at(index)); break;
      case Observable::Kind::time_average:
      case Observable::Kind::average_profile:
        values.push_back(*next_sum++ / (moved.steps - moved.average_after));
        break;
      case Observable::Kind::last_field: values.push_back(field(index)); break;
      case Observable::Kind::last_profile:
        values.push_back(evolution.profiles(state, moved.parameters).at(index));
        break;
      case Observable::Kind::field_profile: values.push_back(profile_of(field(index), shape)); break;
    }
  }
  return {values, diagnostics};
}

// One loop covers the steps before the window and those in it. Two in a row would have to share the memory that
// reverse mode may keep, without knowing their lengths.
Rollout::Tally Rollout::run(const Evolution& evolution, const Conditions& conditions) const {
  Tally start{evolution.start(conditions.fields, conditions.parameters), {}};
  if (seeks_steady_state_) return {evolution.steady(start.state, conditions.parameters).state};
  for (const Observable& average : averaged_) start.sums.push_back(zeros(average.shape));
  const auto whole = [&](const Tally& tally) { return evolution.with_fixed_fields(tally.state, start.state); };
  const Tally last = scan(conditions.steps, start, [&](const Tally& before, const Tensor& index) -> Tally {
    const Tensors state = evolution.step(whole(before), conditions.parameters, conditions.dt);
    if (averaged_.empty()) return {state, {}};
    const auto add = [&] { return sums_with(evolution, state, conditions.parameters, before.sums); };
    return {state, cond(index >= conditions.average_after, add, [&] { return before.sums; })};
  });
  return {whole(last), last.sums};
}

Tensors Rollout::sums_with(const Evolution& evolution, const Tensors& state, const Tensors& parameters,
                           Tensors sums) const {
  const Tensors diagnostics = evolution.diagnostics(state, parameters);
  const Tensors profiles = evolution.profiles(state, parameters);
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] = sums[i] + (averaged_[i].shape.empty() ? diagnostics : profiles).at(averaged_[i].index);
  return sums;
}

}  // namespace wholestep::workflows
