#include "frontends/cli/study/conditions.h"

namespace wholestep::cli {

Conditions conditions_of(const Case& setup, const std::vector<Input>& inputs) {
  return {.parameters = Tensors(setup.parameters.begin(), setup.parameters.end()),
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

}  // namespace wholestep::cli
