#include "frontends/io/read_array.h"

#include <netcdf.h>

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"
#include "frontends/io/netcdf/classic.h"
#include "frontends/io/netcdf/dataset.h"
#include "frontends/io/npy.h"
#include "frontends/io/npz.h"

namespace wholestep::io {
namespace {

constexpr std::string_view zip_magic = "PK";
constexpr std::string_view hdf5_magic = "\x89HDF";

std::string only_name(const std::vector<std::string>& names, const std::filesystem::path& path) {
  if (names.empty()) fail_to_read(path, "it holds no array");
  if (names.size() == 1) return names.front();
  fail_to_read(path, fmt::format("it holds several arrays, so name one of {}", fmt::join(names, ", ")));
}

Array expect_numbers(NpyValue value, const std::filesystem::path& path, std::string_view subject) {
  if (auto* array = std::get_if<Array>(&value)) return std::move(*array);
  fail_to_read(path, fmt::format("{} holds text, not numbers", subject));
}

Array read_from_npz(const std::filesystem::path& path, const std::optional<std::string>& name) {
  const std::string chosen = name ? *name : only_name(npz_names(path), path);
  return expect_numbers(read_npz_entry(path, chosen), path, fmt::format("'{}'", chosen));
}

void expect_whole_classic_file(const std::filesystem::path& path) {
  const netcdf::ClassicLayout layout = netcdf::read_classic_layout(path);
  if (layout.file_bytes >= layout.needed_bytes) return;
  fail_to_read(path, fmt::format("it is cut short: its header describes {} bytes, but it has {}", layout.needed_bytes,
                                 layout.file_bytes));
}

std::vector<std::string> names_besides_coordinates(const netcdf::Dataset& dataset) {
  std::vector<std::string> names;
  for (const netcdf::Variable& variable : dataset.variables()) {
    if (variable.axes != std::vector{variable.name}) names.push_back(variable.name);
  }
  return names;
}

/// netCDF hands out a fill value for elements that were masked or never written. It must not pass for data.
void expect_no_missing_values(const netcdf::Dataset& dataset, const netcdf::Variable& variable, const Array& array) {
  const double fill = dataset.number_attribute(variable, "_FillValue").value_or(NC_FILL_DOUBLE);
  const Array numbers = array.astype(DType::float64);
  const auto missing = std::ranges::count(numbers.values<double>(), fill);
  if (missing == 0) return;
  fail_to_read(dataset.path(), fmt::format("'{}' lacks {} of its {} values", variable.name, missing, array.size()));
}

Array unpacked(const netcdf::Dataset& dataset, const netcdf::Variable& variable, Array array) {
  const std::optional<double> scale = dataset.number_attribute(variable, "scale_factor");
  const std::optional<double> offset = dataset.number_attribute(variable, "add_offset");
  if (!scale && !offset) return array;
  array = array.astype(DType::float64);
  for (double& value : array.values<double>()) value = value * scale.value_or(1) + offset.value_or(0);
  return array;
}

Array read_from_netcdf(const std::filesystem::path& path, const std::optional<std::string>& name,
                       std::optional<std::int64_t> record) {
  const netcdf::Dataset dataset(path, netcdf::Dataset::Access::read);
  const netcdf::Variable& variable =
      dataset.variable(name ? *name : only_name(names_besides_coordinates(dataset), path));
  Array array = record && variable.has_records ? dataset.read_record(variable, *record, variable.shape.front())
                                               : dataset.read(variable);
  expect_no_missing_values(dataset, variable, array);
  return unpacked(dataset, variable, std::move(array));
}

}  // namespace

Array read_array(const std::filesystem::path& path, const std::optional<std::string>& name,
                 std::optional<std::int64_t> record) {
  const std::string start = read_start(path, npy_magic.size());
  if (start.starts_with(npy_magic)) return expect_numbers(decode_npy(read_file(path), path.string()), path, "it");
  if (start.starts_with(zip_magic)) return read_from_npz(path, name);
  if (start.starts_with(hdf5_magic)) return read_from_netcdf(path, name, record);
  if (start.starts_with(netcdf::classic_magic)) {
    expect_whole_classic_file(path);
    return read_from_netcdf(path, name, record);
  }
  fail_to_read(path, start.empty() ? "it is empty" : "it is not a .npy, .npz or netCDF file");
}

}  // namespace wholestep::io
