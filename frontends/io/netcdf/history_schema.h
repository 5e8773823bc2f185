#pragma once

#include <filesystem>
#include <string>

#include "frontends/io/history.h"
#include "frontends/io/netcdf/dataset.h"

// How a HistoryLayout appears as netCDF dimensions and variables.

namespace wholestep::io::netcdf {

inline constexpr const char* time_name = "time";
inline constexpr const char* step_name = "step";

/// The bytes of a history with no records. Each attribute is followed by NULs, which readers of netCDF ignore, so that
/// a longer text can later take its place without moving the records. An unusable layout is an InputError.
[[nodiscard]] std::string encode_empty_history(const HistoryLayout& layout, const Attributes& attributes,
                                               const std::filesystem::path& path);

/// Whether a history is of the first format, which is CDF-5 with the step in int64, and is otherwise the same.
[[nodiscard]] bool has_integer_steps(const Dataset& dataset);

/// Throws an InputError that names the first difference, unless the file was made from this layout.
void expect_layout(const Dataset& dataset, const HistoryLayout& layout);

}  // namespace wholestep::io::netcdf
