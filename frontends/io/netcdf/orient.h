#pragma once

#include "frontends/io/netcdf/dataset.h"
#include "frontends/io/read_array.h"

namespace wholestep::io::netcdf {

/// The stored values of a variable as an array on the grid, as `open_array` describes. It must not outlive the dataset.
[[nodiscard]] LazyArray orient(const Dataset& dataset, const Variable& variable, const Grid& grid);

}  // namespace wholestep::io::netcdf
