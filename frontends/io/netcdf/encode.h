#pragma once

#include <span>

#include "frontends/io/history.h"
#include "frontends/io/netcdf/dataset.h"

namespace wholestep::io::netcdf {

struct Definition {
  Variable variable;
  std::string long_name;
  /// Empty for one that has records.
  std::span<const double> values;
  std::string units;
};

[[noreturn]] void reject(const std::filesystem::path& path, std::string_view name, std::string_view cause);

[[nodiscard]] Definition define_coordinate(const Coordinate& coordinate, const std::filesystem::path& path);

/// The bytes of a classic file with no records, rounded up to whole pages. A name that cannot be used is an InputError.
[[nodiscard]] std::string encode(const std::vector<Definition>& definitions, const Attributes& attributes,
                                 const std::filesystem::path& path);

}  // namespace wholestep::io::netcdf
