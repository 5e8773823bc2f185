#pragma once

// What the attributes and coordinates of a variable say about its values.

#include "frontends/io/netcdf/dataset.h"
#include "frontends/io/read_array.h"

namespace wholestep::io::netcdf {

/// What stored values of a variable stand for, by the attribute conventions of netCDF and CF: `_Unsigned`, then
/// `scale_factor` and `add_offset`. To read a value that is marked as absent is an InputError. The marks are
/// `_FillValue` or else the default fill of the type, `missing_value`, `valid_range`, `valid_min` and `valid_max`.
[[nodiscard]] LazyArray decode(const Dataset& dataset, const Variable& variable, const LazyArray& stored);

/// The stored values of a variable as an array on the grid, as `open_array` describes. It must not outlive the dataset.
[[nodiscard]] LazyArray orient(const Dataset& dataset, const Variable& variable, const Grid& grid);

}  // namespace wholestep::io::netcdf
