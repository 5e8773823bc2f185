#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "frontends/io/lazy_array.h"

namespace wholestep::io {

/// Opens one array of a .npy, .npz or netCDF file; the content tells the format. Every fault is an InputError.
///
/// `name` may be left out if the file holds only one array, not counting netCDF coordinates. A .npy file has no names,
/// so there it is not used.
///
/// `record` picks one entry along the unlimited dimension of a netCDF variable and drops that axis; -1 is the last.
/// It has no effect on an array that has no such dimension.
///
/// A packed netCDF variable (`scale_factor`, `add_offset`) is unpacked, and one with missing values is refused.
[[nodiscard]] LazyArray open_array(const std::filesystem::path& path, const std::optional<std::string>& name = {},
                                   std::optional<std::int64_t> record = {});

[[nodiscard]] inline Array read_array(const std::filesystem::path& path, const std::optional<std::string>& name = {},
                                      std::optional<std::int64_t> record = {}) {
  return open_array(path, name, record).whole();
}

}  // namespace wholestep::io
