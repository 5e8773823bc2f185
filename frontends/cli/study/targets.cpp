#include "frontends/cli/study/targets.h"

#include <fmt/core.h>
#include <wholestep/ops.h>

namespace wholestep::cli {
namespace {

Array run_twin(const Twin& twin, const Observable& observable, const Case& setup, const Runner& run) {
  const Conditions conditions = conditions_of(setup, twin.inputs);
  const Tensor point = Array({std::ssize(twin.values)}, twin.values);
  const Rollout rollout(setup, twin.inputs, {observable});
  if (const auto objection = rollout.influence().objection_to(point, conditions)) {
    throw InputError(fmt::format("{} {}", twin.context, *objection));
  }
  const Tensor values = run(rollout, point, conditions);
  if (!all_finite(values)) throw InputError(fmt::format("{} gives a result that is not finite", twin.context));
  return reshape(values, observable.shape).array();
}

Array value_of(const Target& target, const Case& setup, const Runner& run) {
  if (const auto* number = std::get_if<double>(&target.value)) return Array::scalar(*number);
  if (const auto* twin = std::get_if<Twin>(&target.value)) return run_twin(*twin, target.observable, setup, run);
  return make_field(std::get<InitialField>(target.value), setup.model, DType::float64).array();
}

}  // namespace

std::vector<Array> target_values(const Case& setup, const Runner& run) {
  std::vector<Array> values;
  for (const Target& target : setup.fit->targets) values.push_back(value_of(target, setup, run));
  return values;
}

}  // namespace wholestep::cli
