#include "frontends/io/netcdf/history_schema.h"

#include <netcdf.h>
#include <netcdf_mem.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>
#include <sstream>
#include <utility>

#include <fmt/format.h>

#include "frontends/io/failure.h"
#include "frontends/io/netcdf/classic.h"

namespace wholestep::io::netcdf {
namespace {

constexpr std::size_t attribute_headroom = 256;
/// CDF-2 gives the size of a variable, or of one record of it, in 32 bits.
constexpr double most_bytes_in_cdf2 = 0x1p32 - 4;

struct Definition {
  Variable variable;
  std::string long_name;
};

[[noreturn]] void reject(const std::filesystem::path& path, std::string_view name, std::string_view cause) {
  throw InputError(fmt::format("cannot define '{}' in {}: {}", name, path.string(), cause));
}

Definition define_series(const std::string& name, const std::string& long_name, DType dtype) {
  return {{.name = name, .dtype = dtype, .axes = {time_name}, .shape = {0}, .has_records = true}, long_name};
}

Definition define_coordinate(const Coordinate& coordinate, const std::filesystem::path& path) {
  const auto& [name, long_name, values] = coordinate;
  if (values.empty()) reject(path, name, "a coordinate needs at least one point");
  return {{.name = name, .dtype = DType::float64, .axes = {name}, .shape = {std::ssize(values)}}, long_name};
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
  all.push_back(define_series(step_name, "time steps taken", DType::float64));
  return all;
}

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
  }

  void add_attribute(int variable, const std::string& name, const std::string& text) {
    check(in_turn(nc_put_att_text, *id_, variable, name.c_str(), text.size(), text.data()), name);
  }

  std::string finish(const std::vector<Coordinate>& coordinates) {
    check(in_turn(nc_enddef, *id_), "the header");
    for (const Coordinate& coordinate : coordinates) {
      int id = 0;
      check(in_turn(nc_inq_varid, *id_, coordinate.name.c_str(), &id), coordinate.name);
      check(in_turn(nc_put_var_double, *id_, id, coordinate.values.data()), coordinate.name);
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
  const std::vector<Definition> definitions = define_variables(layout, path);
  Draft draft(path, std::ranges::all_of(definitions, fits_cdf2) ? NC_64BIT_OFFSET : NC_64BIT_DATA);
  for (const Definition& definition : definitions) draft.add_variable(definition);
  for (const auto& [name, text] : attributes) {
    draft.add_attribute(NC_GLOBAL, name, text + std::string(attribute_headroom, '\0'));
  }
  std::string image = draft.finish(layout.coordinates);
  std::istringstream stream(image);
  image.resize(read_classic_layout(stream, path).records_begin);  // The library rounds an image up to whole pages.
  return image;
}

bool has_integer_steps(const Dataset& dataset) { return dataset.variable(step_name).dtype == DType::int64; }

void expect_layout(const Dataset& dataset, const HistoryLayout& layout) {
  std::vector<Definition> wanted = define_variables(layout, dataset.path());
  if (has_integer_steps(dataset)) wanted.back().variable.dtype = DType::int64;
  const std::vector<Variable>& present = dataset.variables();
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
