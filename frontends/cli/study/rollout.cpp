#include "frontends/cli/study/rollout.h"

#include <fmt/core.h>
#include <wholestep/control.h>

namespace wholestep::cli {

namespace {

auto& value_in(auto& conditions, const Input& input) {
  return (input.kind == Input::Kind::parameter ? conditions.parameters : conditions.fields).at(input.index);
}

void expect_steps_to_average(const Case& setup, const Observable& average) {
  if (setup.average_after < setup.steps) return;
  throw InputError(fmt::format("{} would cover no steps: time.average_after is {}, and must be below time.steps = {}",
                               average.name, setup.average_after, setup.steps));
}

}  // namespace

Conditions conditions_of(const Case& setup) {
  return {.parameters = Tensors(setup.parameters.begin(), setup.parameters.end()),
          .fields = setup.initial_fields(),
          .dt = setup.dt,
          .steps = setup.steps,
          .average_after = setup.average_after};
}

Tensor point_of(const Conditions& conditions, const std::vector<Input>& inputs) {
  Tensors values;
  for (const Input& input : inputs) values.push_back(value_in(conditions, input));
  return pack(values);
}

Conditions moved_to(const Tensor& point, Conditions conditions, const std::vector<Input>& inputs) {
  const Tensors values = unpack(point, inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Tensor& value = value_in(conditions, inputs[i]);
    value = astype(values[i], value.dtype());
  }
  return conditions;
}

Rollout::Rollout(const Case& setup, std::vector<Input> inputs, std::vector<Observable> observables)
    : equations_(setup.equations),
      inputs_(std::move(inputs)),
      observables_(std::move(observables)),
      reshapes_(vary_the_shape(inputs_, setup.model)) {
  for (const Observable& observable : observables_) {
    if (observable.kind != Observable::Kind::time_average) continue;
    expect_steps_to_average(setup, observable);
    averaged_.push_back(observable.index);
  }
}

Evaluation Rollout::operator()(const Tensor& point, const Conditions& conditions) const {
  const Conditions moved = moved_to(point, conditions, inputs_);
  const auto refolded =
      equations_->refolded({.parameters = moved.parameters, .reshapes = reshapes_, .dt = moved.dt, .free_fields = true});
  const auto equations = refolded ? refolded : equations_;
  const auto [state, sums] = run(*equations, moved);
  const Tensors diagnostics = equations->diagnostics(state, moved.parameters);
  Tensors values;
  auto next_sum = sums.begin();
  for (const Observable& observable : observables_) {
    switch (observable.kind) {
      case Observable::Kind::last_value: values.push_back(diagnostics.at(observable.index)); break;
      case Observable::Kind::time_average: values.push_back(*next_sum++ / (moved.steps - moved.average_after)); break;
      case Observable::Kind::last_field: values.push_back(equations->all_fields(state).at(observable.index)); break;
    }
  }
  return {pack(values), diagnostics};
}

// One loop covers the steps before the window and those in it. Two in a row would have to share the memory that
// reverse mode may keep, without knowing their lengths.
Rollout::Tally Rollout::run(const Equations& equations, const Conditions& conditions) const {
  const Tally start{equations.to_state(conditions.fields), Tensors(averaged_.size(), 0.0)};
  const auto whole = [&](const Tally& tally) { return equations.with_fixed_parts(tally.state, start.state); };
  const Tally last = scan(conditions.steps, start, [&](const Tally& before, const Tensor& index) -> Tally {
    const Tensors state = equations.step(whole(before), conditions.parameters, conditions.dt);
    if (averaged_.empty()) return {state, {}};
    const auto add = [&] { return sums_with(equations.diagnostics(state, conditions.parameters), before.sums); };
    return {state, cond(index >= conditions.average_after, add, [&] { return before.sums; })};
  });
  return {whole(last), last.sums};
}

Tensors Rollout::sums_with(const Tensors& diagnostics, Tensors sums) const {
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = sums[i] + diagnostics.at(averaged_[i]);
  return sums;
}

}  // namespace wholestep::cli
