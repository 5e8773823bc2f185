#pragma once

#include "frontends/io/netcdf/dataset.h"

namespace wholestep::io::netcdf {

/// What stored values of a variable stand for, by the attribute conventions of netCDF and CF: `_Unsigned`, then
/// `scale_factor` and `add_offset`. To read a value that is marked as absent is an InputError. The marks are
/// `_FillValue` or else the default fill of the type, `missing_value`, `valid_range`, `valid_min` and `valid_max`.
[[nodiscard]] LazyArray decode(const Dataset& dataset, const Variable& variable, const LazyArray& stored);

}  // namespace wholestep::io::netcdf
