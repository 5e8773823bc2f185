#include "frontends/io/read_array.h"

#include <memory>
#include <vector>

#include <fmt/format.h>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"
#include "frontends/io/netcdf/classic.h"
#include "frontends/io/netcdf/conventions.h"
#include "frontends/io/netcdf/dataset.h"
#include "frontends/io/npy.h"
#include "frontends/io/npz.h"

namespace wholestep::io {
namespace {

constexpr std::string_view zip_magic = "PK";

std::string only_name(const std::vector<std::string>& names, const std::filesystem::path& path) {
  if (names.empty()) fail_to_read(path, "it holds no array");
  if (names.size() == 1) return names.front();
  fail_to_read(path, fmt::format("it holds several arrays, so name one of {}", fmt::join(names, ", ")));
}

LazyArray expect_numbers(LazyNpyValue value, const std::filesystem::path& path, std::string_view subject) {
  if (auto* array = std::get_if<LazyArray>(&value)) return std::move(*array);
  fail_to_read(path, fmt::format("{} holds text, not numbers", subject));
}

LazyArray open_in_npz(const std::filesystem::path& path, const std::optional<std::string>& name) {
  const std::string chosen = name ? *name : only_name(npz_names(path), path);
  return expect_numbers(open_npz_entry(path, chosen), path, fmt::format("'{}'", chosen));
}

std::vector<std::string> names_besides_coordinates(const netcdf::Dataset& dataset) {
  std::vector<std::string> names;
  for (const netcdf::Variable& variable : dataset.variables()) {
    if (variable.axes != std::vector{variable.name}) names.push_back(variable.name);
  }
  return names;
}

LazyArray open_in_netcdf(const std::filesystem::path& path, const std::optional<std::string>& name, const Grid& grid) {
  const auto dataset = std::make_shared<const netcdf::Dataset>(path, netcdf::Dataset::Access::read);
  const netcdf::Variable& variable =
      dataset->variable(name ? *name : only_name(names_besides_coordinates(*dataset), path));
  const LazyArray values = netcdf::decode(
      *dataset, variable, grid.empty() ? dataset->open(variable) : netcdf::orient(*dataset, variable, grid));
  // The array keeps the file open.
  return {values.dtype(), values.shape(),
          [dataset, values](std::int64_t first, std::int64_t count) { return values.rows(first, count); }};
}

}  // namespace

LazyArray open_array(const std::filesystem::path& path, const std::optional<std::string>& name, const Grid& grid) {
  const std::string start = read_start(path, npy_magic.size());
  if (start.starts_with(npy_magic)) return expect_numbers(open_npy(open_file(path), path.string()), path, "it");
  if (start.starts_with(zip_magic)) return open_in_npz(path, name);
  if (start.starts_with(netcdf::hdf5_magic)) return open_in_netcdf(path, name, grid);
  if (start.starts_with(netcdf::classic_magic)) {
    netcdf::expect_whole_classic_file(path);
    return open_in_netcdf(path, name, grid);
  }
  fail_to_read(path, start.empty() ? "it is empty" : "it is not a .npy, .npz or netCDF file");
}

}  // namespace wholestep::io
