#include "frontends/io/netcdf/history_schema.h"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>

#include "frontends/io/netcdf/classic.h"
#include "frontends/io/netcdf/encode.h"

namespace wholestep::io::netcdf {
namespace {

constexpr std::size_t attribute_headroom = 256;

Definition define_series(const std::string& name, const std::string& long_name, DType dtype) {
  return {{.name = name, .dtype = dtype, .axes = {time_name}, .shape = {0}, .has_records = true}, long_name};
}

Definition define_field(const HistoryField& field, const HistoryLayout& layout, const std::filesystem::path& path) {
  if (field.dtype != DType::float32 && field.dtype != DType::float64) {
    reject(path, field.name, fmt::format("a field is float32 or float64, not {}", to_string(field.dtype)));
  }
  Definition definition = define_series(field.name, field.long_name, field.dtype);
  for (const std::string& axis : field.axes) {
    const auto coordinate = std::ranges::find(layout.coordinates, axis, &Coordinate::name);
    if (coordinate == layout.coordinates.end()) reject(path, field.name, fmt::format("'{}' is no coordinate", axis));
    definition.variable.axes.push_back(axis);
    definition.variable.shape.push_back(std::ssize(coordinate->values));
  }
  return definition;
}

/// In the order of the file. The step ends each record, so a record that has its step has all the rest.
std::vector<Definition> define_variables(const HistoryLayout& layout, const std::filesystem::path& path) {
  std::vector<Definition> all{define_series(time_name, "time", DType::float64)};
  for (const Coordinate& coordinate : layout.coordinates) all.push_back(define_coordinate(coordinate, path));
  for (const HistoryField& field : layout.fields) all.push_back(define_field(field, layout, path));
  for (const auto& [name, long_name] : layout.diagnostics)
    all.push_back(define_series(name, long_name, DType::float64));
  for (const auto& [name, long_name, axes, values, units] : layout.fixed) {
    all.push_back({{.name = name, .dtype = DType::float64, .axes = axes, .shape = values.shape()},
                   long_name,
                   values.values<double>(),
                   units});
  }
  all.push_back(define_series(step_name, "time steps taken", DType::float64));
  return all;
}

/// Such as "float32 density(time, x = 64, y = 32)": all that two files must share for their records to match.
std::string signature(const Variable& variable) {
  std::vector<std::string> axes = variable.axes;
  for (std::size_t axis = variable.has_records ? 1 : 0; axis < axes.size(); ++axis) {
    axes[axis] += fmt::format(" = {}", variable.shape[axis]);
  }
  return fmt::format("{} {}({})", variable.dtype ? to_string(*variable.dtype) : "text", variable.name,
                     fmt::join(axes, ", "));
}

[[noreturn]] void refuse(const Dataset& dataset, std::string_view difference) {
  throw InputError(
      fmt::format("cannot continue {}: {}. Move it away to start a new history.", dataset.path().string(), difference));
}

}  // namespace

std::string encode_empty_history(const HistoryLayout& layout, const Attributes& attributes,
                                 const std::filesystem::path& path) {
  Attributes padded = attributes;
  for (auto& [name, text] : padded) text.append(attribute_headroom, '\0');
  std::string image = encode(define_variables(layout, path), padded, path);
  std::istringstream stream(image);
  image.resize(read_classic_layout(stream, path).records_begin);  // The library rounds an image up to whole pages.
  return image;
}

bool has_integer_steps(const Dataset& dataset) { return dataset.variable(step_name).dtype == DType::int64; }

void expect_layout(const Dataset& dataset, const HistoryLayout& layout) {
  std::vector<Definition> wanted = define_variables(layout, dataset.path());
  if (has_integer_steps(dataset)) wanted.back().variable.dtype = DType::int64;
  std::vector<Variable> present = dataset.variables();
  for (const FixedField& fixed : layout.fixed) {
    std::erase_if(wanted, [&](const Definition& each) { return each.variable.name == fixed.name; });
    std::erase_if(present, [&](const Variable& each) { return each.name == fixed.name && !each.has_records; });
  }
  for (std::size_t i = 0; i < std::max(wanted.size(), present.size()); ++i) {
    const std::string has = i < present.size() ? signature(present[i]) : "nothing";
    const std::string needs = i < wanted.size() ? signature(wanted[i].variable) : "nothing";
    if (has != needs) refuse(dataset, fmt::format("it has {} where this run has {}", has, needs));
  }
  for (const Coordinate& coordinate : layout.coordinates) {
    const Array points = dataset.open(dataset.variable(coordinate.name)).whole();
    if (std::ranges::equal(points.values<double>(), coordinate.values)) continue;
    refuse(dataset, fmt::format("its points along '{}' are not those of this run", coordinate.name));
  }
}

}  // namespace wholestep::io::netcdf
