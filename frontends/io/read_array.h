#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include <wholestep/array.h>

namespace wholestep::io {

/// Reads one array from a .npy, .npz or netCDF file; the content tells the format. Every fault is an InputError.
///
/// `name` may be left out if the file holds only one array, not counting netCDF coordinates. A .npy file has no names,
/// so there it is not used.
///
/// `record` picks one entry along the unlimited dimension of a netCDF variable and drops that axis; -1 is the last.
/// It has no effect on an array that has no such dimension.
///
/// A packed netCDF variable (`scale_factor`, `add_offset`) is unpacked, and one with missing values is refused.
[[nodiscard]] Array read_array(const std::filesystem::path& path, const std::optional<std::string>& name = {},
                               std::optional<std::int64_t> record = {});

}  // namespace wholestep::io
