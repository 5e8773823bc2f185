#include "frontends/io/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "frontends/io/file.h"
#include "frontends/io/netcdf/encode.h"

namespace wholestep::io {

Shape Table::shape_of(const TableVariable& variable) const {
  Shape shape;
  for (const std::string& axis : variable.axes) {
    const auto coordinate = std::ranges::find(coordinates, axis, &Coordinate::name);
    shape.push_back(coordinate == coordinates.end() ? 0 : std::ssize(coordinate->values));
  }
  if (std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()) == std::ssize(variable.values))
    return shape;
  throw InputError(fmt::format("'{}' has {} values, but its coordinates give the shape {}", variable.name,
                               variable.values.size(), to_string(shape)));
}

void write_table(const std::filesystem::path& path, const Table& table) {
  std::vector<netcdf::Definition> definitions;
  for (const Coordinate& each : table.coordinates) definitions.push_back(netcdf::define_coordinate(each, path));
  for (const TableVariable& each : table.variables) {
    definitions.push_back(
        {{.name = each.name, .dtype = DType::float64, .axes = each.axes, .shape = table.shape_of(each)},
         each.long_name,
         each.values});
  }
  write_file(path, netcdf::encode(definitions, table.attributes, path));
}

}  // namespace wholestep::io
