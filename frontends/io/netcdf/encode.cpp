#include "frontends/io/netcdf/encode.h"

#include <netcdf.h>
#include <netcdf_mem.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "frontends/io/failure.h"

namespace wholestep::io::netcdf {
namespace {

/// CDF-2 gives the size of a variable, or of one record of it, in 32 bits.
constexpr double most_bytes_in_cdf2 = 0x1p32 - 4;

bool fits_cdf2(const Definition& definition) {
  const Variable& variable = definition.variable;
  double bytes = itemsize(*variable.dtype);
  for (const std::int64_t length : variable.shape) bytes *= std::max<std::int64_t>(length, 1);
  return bytes <= most_bytes_in_cdf2;
}

/// A file that is built in memory, so that it can be put on the disk atomically.
class Draft {
 public:
  Draft(std::filesystem::path path, int format) : path_(std::move(path)) {
    rule_out_lack_of_memory();
    int id = 0;
    check(in_turn(nc_create_mem, "history", format, 0, &id), "the header");
    id_ = id;
  }
  ~Draft() {
    if (id_) in_turn(nc_abort, *id_);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  void add_variable(const Definition& definition) {
    const Variable& variable = definition.variable;
    std::vector<int> dimensions(variable.axes.size());
    std::ranges::transform(variable.axes, variable.shape, dimensions.begin(),
                           [&](const std::string& axis, std::int64_t length) { return dimension(axis, length); });
    const nc_type type = variable.dtype == DType::float32 ? NC_FLOAT : NC_DOUBLE;
    const int rank = static_cast<int>(dimensions.size());
    int id = 0;
    check(in_turn(nc_def_var, *id_, variable.name.c_str(), type, rank, dimensions.data(), &id), variable.name);
    if (!definition.long_name.empty()) add_attribute(id, "long_name", definition.long_name);
    if (!definition.units.empty()) add_attribute(id, "units", definition.units);
  }

  void add_attribute(int variable, const std::string& name, const std::string& text) {
    check(in_turn(nc_put_att_text, *id_, variable, name.c_str(), text.size(), text.data()), name);
  }

  std::string finish(const std::vector<Definition>& definitions) {
    check(in_turn(nc_enddef, *id_), "the header");
    for (const auto& [variable, long_name, values, units] : definitions) {
      if (values.empty()) continue;
      int id = 0;
      check(in_turn(nc_inq_varid, *id_, variable.name.c_str(), &id), variable.name);
      check(in_turn(nc_put_var_double, *id_, id, values.data()), variable.name);
    }
    NC_memio image{};
    check(in_turn(nc_close_memio, *std::exchange(id_, std::nullopt), &image), "the header");
    const std::unique_ptr<char, decltype(&std::free)> memory(static_cast<char*>(image.memory), std::free);
    return {memory.get(), image.size};
  }

 private:
  /// Defines a dimension on its first use. A length of zero makes it the unlimited one.
  int dimension(const std::string& name, std::int64_t length) {
    int id = 0;
    if (in_turn(nc_inq_dimid, *id_, name.c_str(), &id) != NC_NOERR)
      check(in_turn(nc_def_dim, *id_, name.c_str(), length, &id), name);
    return id;
  }

  void check(int status, std::string_view name) const {
    if (status != NC_NOERR) reject(path_, name, nc_strerror(status));
  }

  std::filesystem::path path_;
  std::optional<int> id_;
};

}  // namespace

void reject(const std::filesystem::path& path, std::string_view name, std::string_view cause) {
  throw InputError(fmt::format("cannot define '{}' in {}: {}", name, path.string(), cause));
}

Definition define_coordinate(const Coordinate& coordinate, const std::filesystem::path& path) {
  const auto& [name, long_name, values] = coordinate;
  if (values.empty()) reject(path, name, "a coordinate needs at least one point");
  return {{.name = name, .dtype = DType::float64, .axes = {name}, .shape = {std::ssize(values)}}, long_name, values};
}

std::string encode(const std::vector<Definition>& definitions, const Attributes& attributes,
                   const std::filesystem::path& path) {
  Draft draft(path, std::ranges::all_of(definitions, fits_cdf2) ? NC_64BIT_OFFSET : NC_64BIT_DATA);
  for (const Definition& definition : definitions) draft.add_variable(definition);
  for (const auto& [name, text] : attributes) draft.add_attribute(NC_GLOBAL, name, text);
  return draft.finish(definitions);
}

}  // namespace wholestep::io::netcdf
