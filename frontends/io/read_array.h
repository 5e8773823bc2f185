#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "frontends/io/lazy_array.h"

namespace wholestep::io {

struct GridAxis {
  /// In lower case.
  std::string name;
  std::int64_t length = 1;
};

/// The axes of a mesh, the slowest first. The points of each are evenly spaced, and ascend.
using Grid = std::vector<GridAxis>;

/// Opens one array of a .npy, .npz or netCDF file; the content tells the format. Every fault is an InputError.
///
/// `name` may be left out if the file holds only one array, not counting netCDF coordinates. A .npy file has no names,
/// so there it is not used.
///
/// A netCDF variable is unpacked, and one with missing values is refused. Given a grid, it also comes in the grid's
/// shape and order, or is refused. Its dimensions go to the axes that they or their coordinates are named for, and any
/// others to the remaining axes in order. One whose coordinate descends is reversed, and time gives its latest frame.
/// A NumPy array says nothing of its axes, so it comes as it is.
[[nodiscard]] LazyArray open_array(const std::filesystem::path& path, const std::optional<std::string>& name = {},
                                   const Grid& grid = {});

[[nodiscard]] inline Array read_array(const std::filesystem::path& path, const std::optional<std::string>& name = {},
                                      const Grid& grid = {}) {
  return open_array(path, name, grid).whole();
}

}  // namespace wholestep::io
