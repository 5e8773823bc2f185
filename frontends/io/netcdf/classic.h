#pragma once

#include <cstdint>
#include <filesystem>
#include <istream>
#include <string>
#include <string_view>

#include "frontends/io/descriptor.h"

// Where the bytes of a classic netCDF file (CDF-1, 2 or 5) lie. The library keeps that to itself, yet it reads a file
// that is cut short as if zeros followed, and it has no way to drop records. The file is a header, the variables of
// fixed size, and then the records, each with a slice of every variable along the unlimited dimension.

namespace wholestep::io::netcdf {

inline constexpr std::string_view classic_magic = "CDF";
/// That of the other kind, netCDF-4.
inline constexpr std::string_view hdf5_magic = "\x89HDF";

struct ClassicLayout {
  int version = 0;
  /// As the header counts them.
  std::int64_t records = 0;
  /// The offset of the first record, and the distance from one to the next. Both are zero without record variables.
  std::int64_t records_begin = 0;
  std::int64_t record_bytes = 0;
  /// The length that the file needs for all that the header promises, and the length that it has.
  std::int64_t needed_bytes = 0;
  std::int64_t file_bytes = 0;

  [[nodiscard]] std::int64_t offset_of_record(std::int64_t record) const {
    return records_begin + record * record_bytes;
  }
};

/// A header that is damaged or cut short is an InputError that names `path`.
[[nodiscard]] ClassicLayout read_classic_layout(std::istream& stream, const std::filesystem::path& path);
[[nodiscard]] ClassicLayout read_classic_layout(const std::filesystem::path& path);

/// Throws an InputError if the file is shorter than its header says.
void expect_whole_classic_file(const std::filesystem::path& path);

/// Changes the count of records in the bytes of a header.
void set_record_count(std::string& header, std::int64_t records);

/// Makes a file end after its first `records` records. The file is valid at every moment in between.
/// The library must not have it open. On failure the result is false and `errno` tells why.
[[nodiscard]] bool truncate_records(const Descriptor& file, const ClassicLayout& layout, std::int64_t records);

}  // namespace wholestep::io::netcdf
