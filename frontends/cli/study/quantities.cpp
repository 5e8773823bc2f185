#include "frontends/cli/study/quantities.h"

#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace wholestep::cli {

namespace {

template <class Item>
void append(std::vector<Item>& items, const std::vector<std::string>& names, typename Item::Kind kind,
            const Shape& shape, const std::string& prefix = "") {
  for (std::size_t i = 0; i < names.size(); ++i) items.push_back({prefix + names[i], kind, i, shape});
}

}  // namespace

std::vector<Input> inputs_of(const Model& model) {
  std::vector<Input> inputs;
  append(inputs, names_of(model.parameters), Input::Kind::parameter, {});
  append(inputs, names_of(model.fields), Input::Kind::initial_field, model.shape());
  return inputs;
}

std::vector<Observable> objectives_of(const Model& model) {
  std::vector<Observable> objectives;
  append(objectives, names_of(model.diagnostics), Observable::Kind::last_value, {});
  append(objectives, names_of(model.diagnostics), Observable::Kind::time_average, {}, "average_");
  return objectives;
}

std::vector<Observable> observables_of(const Model& model) {
  std::vector<Observable> observables = objectives_of(model);
  append(observables, names_of(model.all_fields()), Observable::Kind::last_field, model.shape());
  return observables;
}

bool can_be_negative(const Input& input, const Model& model) {
  return input.kind != Input::Kind::parameter || model.parameters.at(input.index).sign == Sign::any;
}

bool vary_the_shape(const std::vector<Input>& inputs, const Model& model) {
  return std::ranges::any_of(inputs, [&](const Input& input) {
    return input.kind == Input::Kind::parameter && model.parameters[input.index].shapes_geometry;
  });
}

std::int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

Tensor pack(const Tensors& tensors) {
  Tensors parts;
  for (const Tensor& tensor : tensors) parts.push_back(reshape(astype(tensor, DType::float64), {-1}));
  return concatenate(parts);
}

Tensors unpack(const Tensor& packed, const std::vector<Input>& inputs) {
  Tensors tensors;
  std::int64_t start = 0;
  for (const Input& input : inputs) {
    const std::int64_t stop = start + count_of(input.shape);
    tensors.push_back(reshape(slice(packed, 0, start, stop), input.shape));
    start = stop;
  }
  return tensors;
}

double norm_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0, [](double norm, double x) { return std::hypot(norm, x); });
}

}  // namespace wholestep::cli
