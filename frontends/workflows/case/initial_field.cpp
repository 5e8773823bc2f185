#include "frontends/workflows/case/initial_field.h"

#include <fmt/core.h>
#include <wholestep/ops.h>
#include <wholestep/random.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontends/equations/complex.h"
#include "frontends/io/read_array.h"
#include "frontends/workflows/common/ranks.h"

namespace wholestep::workflows {
namespace {

Noise read_noise(const Key& noise, std::optional<Formula> about = {}) {
  return {noise["amplitude"].non_negative_real(), noise["seed"].defaults_to(1).integer(0), std::move(about)};
}

Array values_in(const ranks::Box& box, const Formula& formula, const InitialField& /*field*/, const Model& model) {
  Variables coordinates = coordinates_of(model.system.domain);
  for (int axis = 0; axis < std::ssize(model.axes()); ++axis) {
    Tensor& points = coordinates.at(model.axes()[axis].name);
    points = slice(points, axis, box.start[axis], box.start[axis] + box.shape[axis]);
  }
  const Tensor values = formula.evaluate(coordinates);
  // Outside compiled code a broadcast is slow, and most fields are uniform or vary along every axis.
  if (values.size() > 1) return (values.shape() == box.shape ? values : broadcast_to(values, box.shape)).array();
  Array uniform(DType::float64, box.shape);
  std::ranges::fill(uniform.values<double>(), values.item());
  return uniform;
}

// The cells take their numbers from one stream in row-major order, however the grid is cut.
Array values_in(const ranks::Box& box, const Noise& noise, const InitialField& field, const Model& model) {
  const Shape shape = model.shape();
  RandomStream stream(noise.seed, field.name);
  stream.skip(std::reduce(shape.begin() + 1, shape.end(), box.start.front(), std::multiplies()));
  const auto next_rows = [&](std::int64_t /*first*/, std::int64_t count) {
    Array values(DType::float64, io::shape_of_rows(shape, count));
    for (double& value : values.values<double>()) value = noise.amplitude * (2 * stream.uniform() - 1);
    return values;
  };
  Array values = read_box({DType::float64, shape, next_rows}, box);
  if (!noise.about) return values;
  const Array base = values_in(box, *noise.about, field, model);
  std::ranges::transform(values.values<double>(), base.values<double>(), values.values<double>().begin(), std::plus());
  return values;
}

Array values_in(const ranks::Box& box, const StoredArray& stored, const InitialField& field, const Model& model) try {
  io::Grid grid;
  for (const Axis& axis : model.axes()) grid.push_back({axis.name, axis.size});
  const io::LazyArray values = io::open_array(stored.file, stored.array, grid);
  const std::string subject = "the array in " + stored.file.string();
  if (!stored.imaginary && (values.dtype() == DType::complex64 || values.dtype() == DType::complex128)) {
    throw InputError(subject + " is complex, but a field is real" +
                     (model.character.is_written ? " unless it has complex = true" : ""));
  }
  if (values.shape() != model.shape()) {
    throw InputError(fmt::format("{} has the shape {}, but the mesh is {}", subject, to_string(values.shape()),
                                 to_string(model.shape())));
  }
  Array own = read_box(values, box);
  return !stored.imaginary ? own : (*stored.imaginary ? imag(own) : real(own)).array();
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", field.context, error.what()));
}

Array values_in(const ranks::Box& box, const ArrayInHand& given, const InitialField& /*field*/,
                const Model& /*model*/) {
  return ranks::is_scattered(given.values) ? ranks::own_part(given.values) : ranks::collect(given.values, box);
}

/// The index on the grid of an element of a box.
Shape unravel(std::int64_t offset, const ranks::Box& box) {
  Shape index = box.start;
  for (std::size_t axis = index.size(); axis-- > 0; offset /= box.shape[axis]) index[axis] += offset % box.shape[axis];
  return index;
}

void expect_in_range(const Array& values, const ranks::Box& box, const InitialField& field) {
  const Array wide = values.astype(DType::float64);
  const std::span<const double> cells = wide.values<double>();
  const auto expect = [&](const std::string& otherwise, const auto& holds) {
    const auto bad = std::ranges::find_if_not(cells, holds);
    if (bad == cells.end()) return;
    throw InputError(fmt::format("{} {}: it is {} in cell {}", field.context, otherwise, *bad,
                                 to_string(unravel(bad - cells.begin(), box))));
  };
  expect(fmt::format("is not finite in {}", to_string(values.dtype())), [](double x) { return std::isfinite(x); });
  if (field.positive) expect("must be positive", [](double x) { return x > 0; });
}

}  // namespace

InitialField read_stored_field(const Key& table, const std::string& name) {
  return {name, table["file"].context(), StoredArray{table["file"].file(), table["array"].defaults_to(name).text()}};
}

InitialField read_initial_field(Config& deck, const Field& field, const Model& model) {
  const auto whole = std::ranges::find_if(model.complex_fields, [&](const std::string& name) {
    return field.name == equations::real_part_of(name) || field.name == equations::imaginary_part_of(name);
  });
  const bool is_part = whole != model.complex_fields.end() && deck["fields"][*whole].given();
  if (is_part && deck["fields"][field.name].given())
    deck["fields"][field.name].refuse("is given by fields." + *whole + " as well");
  const bool imaginary = is_part && field.name == equations::imaginary_part_of(*whole);
  const Key table = deck["fields"][is_part ? *whole : field.name];
  const Key function = table["function"];
  const Key noise = table["noise"];
  const Key file = table["file"];
  const Key array = table["array"];
  const bool stored = file.given() || array.given();
  if (stored && (function.given() || noise.given())) table.refuse("takes either a file, or a function and noise");
  if (stored) {
    StoredArray source = std::get<StoredArray>(read_stored_field(table, table.path().back()).source);
    if (is_part) source.imaginary = imaginary;
    return {field.name, file.context(), source, field.positive};
  }
  if (noise.given() && !function.given()) return {field.name, noise.context(), read_noise(noise), field.positive};

  std::vector<std::string> coordinates = joined(names_of(model.axes()), {"t"});
  if (is_part) coordinates.emplace_back("i");
  const Formula formula = function.defaults_to(field.default_value).live_formula(coordinates);
  if (noise.given())
    return {field.name, function.context(), read_noise(noise, formula.part(imaginary)), field.positive};
  return {field.name, function.context(), formula.part(imaginary), field.positive};
}

Tensor make_field(const InitialField& field, const Model& model, DType precision, const Sharding& sharding) {
  return make_by_boxes(sharding, model.shape(), [&](const ranks::Box& box) {
    const auto make = [&](const auto& source) { return values_in(box, source, field, model); };
    Array values = std::visit(make, field.source).astype(precision);
    expect_in_range(values, box, field);
    return values;
  });
}

}  // namespace wholestep::workflows
