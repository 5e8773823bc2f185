#include "frontends/workflows/study/case_function.h"

#include <fmt/format.h>
#include <wholestep/ops.h>

#include <future>

#include "frontends/io/spelling.h"
#include "frontends/workflows/study/failure.h"
#include "frontends/workflows/study/rollout.h"

namespace wholestep::workflows {
namespace {

[[noreturn]] void refuse_unknown(std::string_view kind, const std::string& name,
                                 const std::vector<std::string>& known) {
  throw InputError(fmt::format("rollout: the case has no {} '{}'; it has {}", kind, name, io::listed(known)));
}

void expect_real(const std::string& name, const Tensor& value, const Shape& shape) {
  if (value.shape() != shape) {
    throw InputError(fmt::format("rollout: {} has the shape {}, and should have {}", name, to_string(value.shape()),
                                 to_string(shape)));
  }
  if (value.dtype() == DType::complex64 || value.dtype() == DType::complex128)
    throw InputError(fmt::format("rollout: {} is complex, and should be real", name));
}

std::vector<Input> inputs_named(const NamedTensors& numbers, const Setup& setup) {
  const Catalogue catalogue(setup);
  std::vector<Input> inputs;
  for (const auto& [name, value] : numbers.entries()) {
    const std::optional<Input> input = catalogue.find(name, "rollout: " + name);
    if (!input || input->is_field()) {
      std::vector<Input> known = catalogue.inputs();
      std::erase_if(known, std::mem_fn(&Input::is_field));
      refuse_unknown("number", name, names_of(known));
    }
    if (const auto same = std::ranges::find(inputs, input->place(), &Input::place); same != inputs.end())
      throw InputError(fmt::format("rollout: {} and {} are the same number", same->name, name));
    expect_real(name, value, {});
    inputs.push_back(*input);
  }
  expect_no_moving_step(inputs);
  return inputs;
}

std::vector<Observable> observables_named(const std::vector<std::string>& names, const Model& model) {
  const std::vector<Observable> all = observables_of(model);
  std::vector<Observable> chosen;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, name, &Observable::name);
    if (found == all.end()) refuse_unknown("result", name, names_of(all));
    chosen.push_back(*found);
  }
  return chosen;
}

}  // namespace

// A recording belongs to its thread, and would take in the work whose numbers are needed now.
CaseFunction::CaseFunction(const Case& subject) {
  std::async(std::launch::async, [&] {
    Reporter reporter({});
    setup_ = prepare(subject, {}, Use::ensemble, reporter);
    conditions_ = conditions_of(setup_);
  }).get();
}

Tensors CaseFunction::operator()(const NamedTensors& numbers, const NamedTensors& fields,
                                 const std::optional<Tensor>& steps, const std::vector<std::string>& wanted) const {
  const std::vector<Input> inputs = inputs_named(numbers, setup_);
  const Rollout rollout(setup_, inputs, observables_named(wanted, setup_.model),
                        fields.entries().empty() ? StartsFrom::deck : StartsFrom::any_fields);
  const Tensor point = inputs.empty() ? zeros({0}, DType::float64) : pack(numbers.in_order(names_of(inputs)));
  Conditions conditions = conditions_;
  conditions.numbers = numbers_among(inputs);
  conditions.steps = steps.value_or(conditions.steps);
  conditions = rollout.substitution().moved_to(point, conditions);
  conditions.fields = with_fields(conditions.fields, fields);
  return rollout.observe(point, conditions).values;
}

Tensors CaseFunction::with_fields(Tensors fields, const NamedTensors& given) const {
  const std::vector<std::string> names = names_of(setup_.fields);
  // One run may start from all that another gave, although the derived fields are then found afresh.
  const bool is_complete = std::ranges::all_of(names, [&](const auto& name) { return given.entries().contains(name); });
  for (const auto& [name, values] : given.entries()) {
    if (is_complete && std::ranges::count(setup_.model.system.derived_fields, name, &Quantity::name) > 0) continue;
    const auto place = std::ranges::find(names, name);
    if (place == names.end()) refuse_unknown("initial field", name, names);
    expect_real(name, values, setup_.model.shape());
    fields.at(place - names.begin()) = astype(values, setup_.precision);
  }
  return fields;
}

}  // namespace wholestep::workflows
