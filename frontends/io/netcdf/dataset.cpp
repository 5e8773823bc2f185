#include "frontends/io/netcdf/dataset.h"

#include <netcdf.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "frontends/io/failure.h"

namespace wholestep::io::netcdf {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

std::optional<DType> dtype_for(nc_type type) {
  switch (type) {
    case NC_BYTE:
    case NC_UBYTE:
    case NC_SHORT:
    case NC_USHORT:
    case NC_INT: return DType::int32;
    case NC_UINT:
    case NC_INT64:
    case NC_UINT64: return DType::int64;
    case NC_FLOAT: return DType::float32;
    case NC_DOUBLE: return DType::float64;
    default: return std::nullopt;
  }
}

/// A part of a variable, as the library takes it.
struct Box {
  Box(const Shape& corner, const Shape& extents)
      : start(corner.begin(), corner.end()), count(extents.begin(), extents.end()) {}

  /// Some rows of a variable, or of one of its records.
  Box(const Variable& variable, std::optional<std::int64_t> record, std::int64_t first, std::int64_t rows)
      : Box(Shape(variable.shape.size()), variable.shape) {
    if (record) narrow(0, *record, 1);
    if (const std::size_t axis = record ? 1 : 0; axis < start.size()) narrow(axis, first, rows);
  }

  void narrow(std::size_t axis, std::int64_t first, std::int64_t length) {
    start[axis] = first;
    count[axis] = length;
  }

  std::vector<std::size_t> start;
  std::vector<std::size_t> count;
};

int get(int file, int variable, const Box& box, Array& array) {
  const auto with = [&]<class T>(int (*function)(int, int, const std::size_t*, const std::size_t*, T*)) {
    return function(file, variable, box.start.data(), box.count.data(), reinterpret_cast<T*>(array.bytes().data()));
  };
  switch (array.dtype()) {
    case DType::int32: return with(nc_get_vara_int);
    case DType::int64: return with(nc_get_vara_longlong);
    case DType::float32: return with(nc_get_vara_float);
    default: return with(nc_get_vara_double);
  }
}

}  // namespace

Dataset::Dataset(std::filesystem::path path, Access access) : path_(std::move(path)) {
  // The library takes some relative names for addresses on the network. It never does so with a canonical one.
  std::error_code error;
  const std::filesystem::path local = std::filesystem::canonical(path_, error);
  if (error) fail_to_read(path_, error.message());
  rule_out_lack_of_memory();
  if (access == Access::read) check_read(in_turn(nc_open, local.c_str(), NC_NOWRITE, &id_));
  if (access == Access::update) check_write(in_turn(nc_open, local.c_str(), NC_WRITE, &id_));
  try {
    // Filling a new record before it is written would double the traffic.
    if (access == Access::update) check_write(in_turn(nc_set_fill, id_, NC_NOFILL, nullptr));
    variables_ = describe_variables();
  } catch (...) {
    in_turn(nc_close, id_);
    throw;
  }
}

Dataset::~Dataset() { in_turn(nc_close, id_); }

const Variable& Dataset::variable(const std::string& name) const {
  const auto found = std::ranges::find(variables_, name, &Variable::name);
  if (found != variables_.end()) return *found;
  std::vector<std::string> names(variables_.size());
  std::ranges::transform(variables_, names.begin(), &Variable::name);
  fail_to_find(path_, name, names);
}

std::map<std::string, std::string> Dataset::text_attributes() const {
  int count = 0;
  check_read(in_turn(nc_inq_natts, id_, &count));
  std::map<std::string, std::string> attributes;
  for (int index = 0; index < count; ++index) {
    Name name{};
    nc_type type = NC_NAT;
    std::size_t length = 0;
    check_read(in_turn(nc_inq_attname, id_, NC_GLOBAL, index, name.data()));
    check_read(in_turn(nc_inq_att, id_, NC_GLOBAL, name.data(), &type, &length));
    if (type != NC_CHAR) continue;
    std::string& text = attributes[name.data()];
    text.resize(length);
    check_read(in_turn(nc_get_att_text, id_, NC_GLOBAL, name.data(), text.data()));
  }
  return attributes;
}

std::string Dataset::text_attribute(const Variable& variable, const char* name) const {
  nc_type type = NC_NAT;
  std::size_t length = 0;
  if (in_turn(nc_inq_att, id_, variable.id, name, &type, &length) != NC_NOERR) return {};
  std::string text;
  if (type == NC_CHAR) {
    text.resize(length);
    check_read(in_turn(nc_get_att_text, id_, variable.id, name, text.data()));
    text.erase(text.find_last_not_of('\0') + 1);
  } else if (type == NC_STRING && length == 1) {
    char* held = nullptr;
    check_read(in_turn(nc_get_att_string, id_, variable.id, name, &held));
    if (held) text = held;
    in_turn(nc_free_string, 1, &held);
  }
  return text;
}

NumberAttribute Dataset::number_attribute(const Variable& variable, const char* name) const {
  nc_type type = NC_NAT;
  std::size_t length = 0;
  if (in_turn(nc_inq_att, id_, variable.id, name, &type, &length) != NC_NOERR) return {};
  if (!dtype_for(type)) fail_to_read(path_, fmt::format("the {} of '{}' is not a number", name, variable.name));
  NumberAttribute attribute{std::vector<double>(length), type != NC_FLOAT && type != NC_DOUBLE};
  check_read(in_turn(nc_get_att_double, id_, variable.id, name, attribute.values.data()));
  return attribute;
}

char Dataset::first_letter(const Variable& variable) const {
  const std::vector<std::size_t> corner(variable.shape.size());
  char letter = 0;
  check_read(in_turn(nc_get_var1_text, id_, variable.id, corner.data(), &letter));
  return letter;
}

LazyArray Dataset::open(const Variable& variable) const { return open(variable, std::nullopt); }

Array Dataset::read_box(const Variable& variable, const Shape& start, const Shape& extents) const {
  Array array(*variable.dtype, extents);
  if (array.size() > 0) check_read(get(id_, variable.id, Box(start, extents), array));
  return array;
}

Array Dataset::read_leading(const Variable& variable, std::int64_t count) const {
  return open(variable).rows(0, count);
}

LazyArray Dataset::open_record(const Variable& variable, std::int64_t index, std::int64_t records) const {
  if (!variable.has_records)
    fail_to_read(path_, fmt::format("'{}' does not vary from record to record", variable.name));
  if (index < -records || index >= records) {
    fail_to_read(path_, fmt::format("'{}' has {} records, so none is number {}", variable.name, records, index));
  }
  return open(variable, index < 0 ? index + records : index);
}

void Dataset::write_record(const Variable& variable, std::int64_t index, const LazyArray& values) {
  values.astype(*variable.dtype).for_each_slab([&](std::int64_t first, const Array& slab) {
    const Box box(variable, index, first, row_count(slab));
    check_write(in_turn(nc_put_vara, id_, variable.id, box.start.data(), box.count.data(), slab.bytes().data()));
  });
}

void Dataset::write_text_attribute(const std::string& name, const std::string& text) {
  check_write(in_turn(nc_put_att_text, id_, NC_GLOBAL, name.c_str(), text.size(), text.data()));
}

void Dataset::sync() { check_write(in_turn(nc_sync, id_)); }

std::vector<Variable> Dataset::describe_variables() const {
  int count = 0;
  check_read(in_turn(nc_inq_unlimdims, id_, &count, nullptr));
  std::vector<int> unlimited(count);
  check_read(in_turn(nc_inq_unlimdims, id_, &count, unlimited.data()));
  check_read(in_turn(nc_inq_nvars, id_, &count));
  std::vector<Variable> variables(count);
  for (int id = 0; id < count; ++id) variables[id] = describe_variable(id, unlimited);
  return variables;
}

Variable Dataset::describe_variable(int id, const std::vector<int>& unlimited) const {
  int rank = 0;
  check_read(in_turn(nc_inq_varndims, id_, id, &rank));
  Name name{};
  nc_type type = NC_NAT;
  std::vector<int> dimensions(rank);
  check_read(in_turn(nc_inq_var, id_, id, name.data(), &type, nullptr, dimensions.data(), nullptr));
  Variable variable{.id = id, .name = name.data(), .dtype = dtype_for(type), .type = type};
  variable.has_records = rank > 0 && std::ranges::count(unlimited, dimensions.front()) > 0;
  for (const int dimension : dimensions) {
    std::size_t length = 0;
    check_read(in_turn(nc_inq_dim, id_, dimension, name.data(), &length));
    variable.axes.emplace_back(name.data());
    variable.shape.push_back(static_cast<std::int64_t>(length));
  }
  return variable;
}

LazyArray Dataset::open(const Variable& variable, std::optional<std::int64_t> record) const {
  if (!variable.dtype) fail_to_read(path_, fmt::format("'{}' does not hold plain numbers", variable.name));
  const Shape shape(variable.shape.begin() + (record ? 1 : 0), variable.shape.end());
  const auto rows = [this, variable, record, shape](std::int64_t first, std::int64_t count) {
    Array array(*variable.dtype, shape_of_rows(shape, count));
    if (array.size() > 0) check_read(get(id_, variable.id, Box(variable, record, first, count), array));
    return array;
  };
  return {*variable.dtype, shape, rows};
}

void Dataset::check_read(int status) const {
  if (status == NC_NOERR) return;
  rule_out_lack_of_memory();
  if (status == NC_EHDFERR) fail_to_read(path_, "it is cut short, damaged or still being written (HDF5 error)");
  fail_to_read(path_, nc_strerror(status));
}

void Dataset::check_write(int status) const {
  if (status == NC_NOERR) return;
  rule_out_lack_of_memory();
  fail_to_write(path_, nc_strerror(status));
}

}  // namespace wholestep::io::netcdf
