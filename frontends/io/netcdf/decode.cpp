#include "frontends/io/netcdf/conventions.h"

#include <netcdf.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "frontends/io/failure.h"
#include "frontends/io/spelling.h"

namespace wholestep::io::netcdf {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct StoredType {
  /// Zero for floating point.
  int integer_bits = 0;
  bool is_unsigned = false;
  /// What the library puts where nothing was written. A byte has no value to spare for that.
  std::optional<double> default_fill;
};

StoredType describe(nc_type type) {
  switch (type) {
    case NC_BYTE: return {8, false, std::nullopt};
    case NC_UBYTE: return {8, true, std::nullopt};
    case NC_SHORT: return {16, false, NC_FILL_SHORT};
    case NC_USHORT: return {16, true, NC_FILL_USHORT};
    case NC_INT: return {32, false, NC_FILL_INT};
    case NC_UINT: return {32, true, NC_FILL_UINT};
    case NC_INT64: return {64, false, static_cast<double>(NC_FILL_INT64)};
    case NC_UINT64: return {64, true, static_cast<double>(NC_FILL_UINT64)};
    default: return {0, false, NC_FILL_DOUBLE};
  }
}

/// The marks of absent values, on one scale: that of the packed values, or of the unpacked ones.
struct Marks {
  std::vector<double> missing;
  double least = -infinity;
  double greatest = infinity;

  [[nodiscard]] bool exclude(double value) const {
    return value < least || value > greatest || std::ranges::count(missing, value) > 0;
  }
};

class Encoding {
 public:
  Encoding(const Dataset& dataset, const Variable& variable) : type_(describe(variable.type)) {
    if (const std::string sign = lower_case(dataset.text_attribute(variable, "_Unsigned")); type_.integer_bits > 0) {
      flips_sign_ = sign == (type_.is_unsigned ? "false" : "true");
    }
    for (const double scale : dataset.number_attribute(variable, "scale_factor").values) scale_ = scale;
    for (const double offset : dataset.number_attribute(variable, "add_offset").values) offset_ = offset;
    read_marks(dataset, variable);
  }

  [[nodiscard]] bool changes_values() const { return flips_sign_ || is_packed(); }

  [[nodiscard]] double value_of(double stored) const { return with_sign(stored) * scale_ + offset_; }

  [[nodiscard]] bool is_absent(double stored) const {
    return packed_marks_.exclude(with_sign(stored)) || unpacked_marks_.exclude(value_of(stored));
  }

 private:
  [[nodiscard]] bool is_packed() const { return scale_ != 1 || offset_ != 0; }

  /// The same bits, as the other kind of integer if `_Unsigned` asks for that.
  [[nodiscard]] double with_sign(double stored) const {
    if (!flips_sign_) return stored;
    const double modulus = std::ldexp(1.0, type_.integer_bits);
    if (type_.is_unsigned) return stored >= modulus / 2 ? stored - modulus : stored;
    return stored < 0 ? stored + modulus : stored;
  }

  void read_marks(const Dataset& dataset, const Variable& variable) {
    // Writers often give a mark in double precision for values in single.
    const auto as_stored = [&](double mark) { return variable.type == NC_FLOAT ? static_cast<float>(mark) : mark; };
    const auto mark = [&](const char* name) {
      NumberAttribute attribute = dataset.number_attribute(variable, name);
      for (double& value : attribute.values) value = attribute.is_integer ? with_sign(value) : as_stored(value);
      return attribute;
    };
    // A limit of packed integers that is no integer itself is on the scale of the unpacked values.
    const auto marks_for = [&](const NumberAttribute& limit) -> Marks& {
      return is_packed() && type_.integer_bits > 0 && !limit.is_integer ? unpacked_marks_ : packed_marks_;
    };

    packed_marks_.missing = mark("_FillValue").values;
    if (packed_marks_.missing.empty() && type_.default_fill && !flips_sign_) {
      packed_marks_.missing = {*type_.default_fill};
    }
    for (const double value : mark("missing_value").values) packed_marks_.missing.push_back(value);
    for (const NumberAttribute& limit : {mark("valid_range"), mark("valid_min")}) {
      if (!limit.values.empty()) marks_for(limit).least = limit.values.front();
    }
    for (const NumberAttribute& limit : {mark("valid_range"), mark("valid_max")}) {
      if (!limit.values.empty()) marks_for(limit).greatest = limit.values.back();
    }
    // Packing rounds, so it may take a value at a limit just beyond it.
    unpacked_marks_.least -= std::abs(scale_);
    unpacked_marks_.greatest += std::abs(scale_);
  }

  StoredType type_;
  bool flips_sign_ = false;
  double scale_ = 1;
  double offset_ = 0;
  Marks packed_marks_;
  Marks unpacked_marks_;
};

std::int64_t count_absent(const Array& stored, const Encoding& encoding) {
  return std::ranges::count_if(stored.astype(DType::float64).values<double>(),
                               [&](double value) { return encoding.is_absent(value); });
}

[[noreturn]] void refuse_absent(const std::filesystem::path& path, const std::string& name, const LazyArray& stored,
                                const Encoding& encoding) {
  std::int64_t absent = 0;
  std::int64_t size = 0;
  stored.for_each_slab([&](std::int64_t, const Array& slab) {
    absent += count_absent(slab, encoding);
    size += slab.size();
  });
  fail_to_read(path,
               fmt::format("'{}' lacks {} of its {} values: they are unwritten, marked as missing, or outside its "
                           "valid range",
                           name, absent, size));
}

}  // namespace

LazyArray decode(const Dataset& dataset, const Variable& variable, const LazyArray& stored) {
  const Encoding encoding(dataset, variable);
  const auto rows = [encoding, stored, path = dataset.path(), name = variable.name](std::int64_t first,
                                                                                    std::int64_t count) {
    Array values = stored.rows(first, count);
    if (count_absent(values, encoding) > 0) refuse_absent(path, name, stored, encoding);
    if (!encoding.changes_values()) return values;
    values = values.astype(DType::float64);
    for (double& value : values.values<double>()) value = encoding.value_of(value);
    return values;
  };
  return {encoding.changes_values() ? DType::float64 : stored.dtype(), stored.shape(), rows};
}

}  // namespace wholestep::io::netcdf
