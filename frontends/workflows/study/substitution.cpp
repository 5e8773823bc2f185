#include "frontends/workflows/study/substitution.h"

#include <fmt/core.h>
#include <wholestep/ops.h>

#include "frontends/workflows/study/quantities.h"

namespace wholestep::workflows {
namespace {

Numbers keys_of(const std::vector<Input>& inputs) {
  Numbers keys;
  for (const Input& input : inputs) {
    if (!input.is_field()) keys[input.number.key] = {};
  }
  return keys;
}

/// Null for a field that does not start from a function.
const Formula* formula_of(const Input& input, const Setup& setup) {
  if (!input.is_field()) return &input.number.formula;
  const auto& source = setup.fields.at(input.index).source;
  const auto* noise = std::get_if<Noise>(&source);
  return noise != nullptr && noise->about ? &*noise->about : std::get_if<Formula>(&source);
}

void assign(Tensor& place, const Tensor& value) { place = astype(value, place.dtype()); }

}  // namespace

Conditions conditions_of(const Setup& setup, const std::vector<Input>& inputs) {
  return {.parameters = setup.parameter_tensors(),
          .fields = setup.initial_fields(),
          .dt = setup.dt,
          .steps = setup.steps,
          .average_after = setup.average_after,
          .numbers = numbers_among(inputs)};
}

Tensors numbers_among(const std::vector<Input>& inputs) {
  Tensors numbers;
  for (const Input& input : inputs) {
    if (input.kind == Input::Kind::number) numbers.push_back(input.number.formula.evaluate());
  }
  return numbers;
}

std::vector<Tensor*> places_of(const std::vector<Input>& inputs, Conditions& conditions) {
  std::vector<Tensor*> places;
  std::size_t next_number = 0;
  for (const Input& input : inputs) {
    switch (input.kind) {
      case Input::Kind::parameter: places.push_back(&conditions.parameters.at(input.index)); break;
      case Input::Kind::time_step: places.push_back(&conditions.dt); break;
      case Input::Kind::number: places.push_back(&conditions.numbers.at(next_number++)); break;
      case Input::Kind::initial_field: places.push_back(&conditions.fields.at(input.index)); break;
    }
  }
  return places;
}

Tensor point_of(Conditions conditions, const std::vector<Input>& inputs) {
  Tensors values;
  for (const Tensor* value : places_of(inputs, conditions)) values.push_back(*value);
  return pack(values);
}

Substitution::Substitution(const Setup& setup, std::vector<Input> inputs)
    : inputs_(std::move(inputs)),
      coordinates_(coordinates_of(setup.model.system.domain)),
      parameter_names_(names_of(setup.model.system.parameters)) {
  const Numbers varied = keys_of(inputs_);
  for (const Input& other : Catalogue(setup).inputs()) {
    const Formula* formula = formula_of(other, setup);
    if (formula == nullptr || !formula->uses_any(varied) || varied.contains(other.number.key)) continue;
    if (!other.is_field()) followers_.push_back(other);
    if (other.kind != Input::Kind::number) dependants_.push_back({other, *formula});
  }
  for (const Input& changed : joined(inputs_, followers_)) {
    if (!changed.can_be_negative()) constrained_.push_back(changed);
    if (shapes_geometry(changed, setup.model)) check_shape_ = setup.model.system.check_shape;
  }
}

Numbers Substitution::numbers_at(const Tensor& point) const {
  const Tensors values = unpack(point, inputs_);
  Numbers numbers;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!inputs_[i].is_field()) numbers[inputs_[i].number.key] = values[i];
  }
  return numbers;
}

Conditions Substitution::moved_to(const Tensor& point, const Conditions& conditions) const {
  Conditions moved = conditions;
  const Tensors values = unpack(point, inputs_);
  const std::vector<Tensor*> places = places_of(inputs_, moved);
  for (std::size_t i = 0; i < places.size(); ++i) assign(*places[i], values[i]);
  if (dependants_.empty()) return moved;

  const Numbers before = numbers_at(point_of(conditions, inputs_));
  const Numbers after = numbers_at(point);
  for (const auto& [input, formula] : dependants_) {
    Tensor& value = *places_of({input}, moved).front();
    const Tensor change = formula.evaluate(coordinates_, after) - formula.evaluate(coordinates_, before);
    assign(value, astype(value, DType::float64) + change);
  }
  return moved;
}

std::optional<std::string> Substitution::objection_to(const Tensor& point, const Conditions& conditions) const try {
  for (const Input& input : constrained_) {
    const double value = input.number.formula.evaluate({}, numbers_at(point)).item();
    if (value < 0) return fmt::format("has {0} = {1:g}, but {0} cannot be negative", input.name, value);
  }
  if (reshapes()) check_shape_(named(moved_to(point, conditions).parameters));
  return std::nullopt;
} catch (const InputError& error) {
  return fmt::format("has a shape that cannot be used: {}", error.what());
}

}  // namespace wholestep::workflows
