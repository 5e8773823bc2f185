#include "frontends/cli/models/initial_field.h"

#include <fmt/core.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>

#include "frontends/cli/random.h"
#include "frontends/io/read_array.h"

namespace wholestep::cli {
namespace {

constexpr std::int64_t last_record = -1;

Noise read_noise(const Key& noise) {
  return {noise["amplitude"].non_negative_real(), noise["seed"].defaults_to(1).integer(0)};
}

Array grid_values(const Noise& noise, const InitialField& field, const Model& model) {
  RandomStream stream(noise.seed, field.name);
  Array values(DType::float64, model.shape());
  for (double& value : values.values<double>()) value = noise.amplitude * (2 * stream.uniform() - 1);
  return values;
}

Array grid_values(const Formula& formula, const InitialField& /*field*/, const Model& model) {
  const Tensor values = formula.evaluate(model.coordinates());
  // Outside compiled code a broadcast is slow, and most fields are uniform or vary along every axis.
  if (values.size() > 1)
    return (values.shape() == model.shape() ? values : broadcast_to(values, model.shape())).array();
  Array uniform(DType::float64, model.shape());
  std::ranges::fill(uniform.values<double>(), values.item());
  return uniform;
}

Array read_stored(const StoredArray& stored, const std::string& context) {
  try {
    return io::read_array(stored.file, stored.array, last_record);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", context, error.what()));
  }
}

Array grid_values(const StoredArray& stored, const InitialField& field, const Model& model) {
  Array values = read_stored(stored, field.context);
  const std::string subject = fmt::format("{}: the array in {}", field.context, stored.file.string());
  if (values.dtype() == DType::complex64 || values.dtype() == DType::complex128) {
    throw InputError(subject + " is complex, but a field is real");
  }
  if (values.shape() != model.shape()) {
    throw InputError(fmt::format("{} has the shape {}, but the mesh is {}", subject, to_string(values.shape()),
                                 to_string(model.shape())));
  }
  return values;
}

Array grid_values(const ArrayInHand& given, const InitialField& /*field*/, const Model& /*model*/) {
  return given.values.array();
}

Shape unravel(std::int64_t offset, const Shape& shape) {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; offset /= shape[axis]) index[axis] = offset % shape[axis];
  return index;
}

void expect_in_range(const Array& values, const InitialField& field) {
  const Array wide = values.astype(DType::float64);
  const std::span<const double> cells = wide.values<double>();
  const auto expect = [&](const std::string& otherwise, const auto& holds) {
    const auto bad = std::ranges::find_if_not(cells, holds);
    if (bad == cells.end()) return;
    throw InputError(fmt::format("{} {}: it is {} in cell {}", field.context, otherwise, *bad,
                                 to_string(unravel(bad - cells.begin(), values.shape()))));
  };
  expect(fmt::format("is not finite in {}", to_string(values.dtype())), [](double x) { return std::isfinite(x); });
  if (field.positive) expect("must be positive", [](double x) { return x > 0; });
}

}  // namespace

InitialField read_stored_field(const Key& table, const std::string& name) {
  return {name, table["file"].context(), StoredArray{table["file"].file(), table["array"].defaults_to(name).text()}};
}

InitialField read_initial_field(Deck& deck, const Field& field, const Model& model) {
  const Key table = deck["fields"][field.name];
  const Key function = table["function"];
  const Key noise = table["noise"];
  const Key file = table["file"];
  const Key array = table["array"];
  const bool stored = file.given() || array.given();
  if (int{function.given()} + int{noise.given()} + int{stored} > 1) {
    table.refuse("takes only one of function, noise and file");
  }
  if (stored) return {field.name, file.context(), read_stored_field(table, field.name).source, field.positive};
  if (noise.given()) return {field.name, noise.context(), read_noise(noise), field.positive};

  const std::vector<std::string> coordinates = joined(names_of(model.axes), {"t"});
  return {field.name, function.context(), function.defaults_to(field.default_value).live_formula(coordinates),
          field.positive};
}

Array make_field(const InitialField& field, const Model& model, DType precision) {
  const auto make = [&](const auto& source) { return grid_values(source, field, model); };
  Array values = std::visit(make, field.source).astype(precision);
  expect_in_range(values, field);
  return values;
}

}  // namespace wholestep::cli
