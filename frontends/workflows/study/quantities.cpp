#include "frontends/workflows/study/quantities.h"

#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace wholestep::workflows {
namespace {

void append(std::vector<Observable>& items, const std::vector<std::string>& names, Observable::Kind kind,
            const Shape& shape, const std::string& prefix = "") {
  for (std::size_t i = 0; i < names.size(); ++i) items.push_back({prefix + names[i], kind, i, shape});
}

template <class Item>
Tensors unpack_items(const Tensor& packed, const std::vector<Item>& items) {
  Tensors tensors;
  std::int64_t start = 0;
  for (const Item& item : items) {
    const std::int64_t stop = start + count_of(item.shape);
    tensors.push_back(reshape(slice(packed, 0, start, stop), item.shape));
    start = stop;
  }
  return tensors;
}

}  // namespace

std::vector<Observable> objectives_of(const Model& model) {
  std::vector<Observable> objectives;
  append(objectives, names_of(model.diagnostics()), Observable::Kind::last_value, {});
  append(objectives, names_of(model.diagnostics()), Observable::Kind::time_average, {}, "average_");
  return objectives;
}

std::vector<Observable> observables_of(const Model& model) {
  std::vector<Observable> observables = objectives_of(model);
  append(observables, names_of(model.system.all_fields()), Observable::Kind::last_field, model.shape());
  return observables;
}

std::vector<Observable> profiles_of(const Model& model) {
  std::vector<Observable> profiles;
  append(profiles, names_of(model.system.all_fields()), Observable::Kind::profile, {profile_axis(model).size},
         "profile_");
  return profiles;
}

const Axis& profile_axis(const Model& model) {
  const auto found = std::ranges::find_if(model.axes(), [](const Axis& axis) { return axis.size > 1; });
  return found == model.axes().end() ? model.axes().front() : *found;
}

bool shapes_geometry(const Input& input, const Model& model) {
  return input.kind == Input::Kind::parameter && model.system.parameters.at(input.index).shapes_geometry;
}

std::int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

Tensor pack(const Tensors& tensors) {
  Tensors parts;
  for (const Tensor& tensor : tensors) parts.push_back(reshape(astype(tensor, DType::float64), {-1}));
  return concatenate(parts);
}

Tensors unpack(const Tensor& packed, const std::vector<Input>& inputs) { return unpack_items(packed, inputs); }

Tensors unpack(const Tensor& packed, const std::vector<Observable>& observables) {
  return unpack_items(packed, observables);
}

std::vector<std::string> element_names(const std::vector<Observable>& observables) {
  std::vector<std::string> names;
  for (const Observable& observable : observables)
    names.insert(names.end(), count_of(observable.shape), observable.name);
  return names;
}

bool all_finite(const Tensor& values) {
  return std::ranges::all_of(values.array().values<double>(), [](double value) { return std::isfinite(value); });
}

double norm_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0, [](double norm, double x) { return std::hypot(norm, x); });
}

}  // namespace wholestep::workflows
