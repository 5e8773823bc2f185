#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace wholestep::io {

/// Throws the InputError "cannot read <source>: <cause>".
[[noreturn]] void fail_to_read(const std::filesystem::path& source, std::string_view cause);

/// Throws the InputError for a name that a file lacks, with the names that it has.
[[noreturn]] void fail_to_find(const std::filesystem::path& source, std::string_view name,
                               const std::vector<std::string>& present);

/// Throws the Error "cannot write <path>: <cause>".
[[noreturn]] void fail_to_write(const std::filesystem::path& path, std::string_view cause);

/// Fails as `new` does if little memory is left. A library that lacks it rarely says so, and netCDF may crash as it
/// starts.
void rule_out_lack_of_memory();

/// The system's words for an `errno` value.
[[nodiscard]] std::string describe_errno(int code);

}  // namespace wholestep::io
