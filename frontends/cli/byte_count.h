#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace wholestep::cli {

/// The bytes in "4096", "256M" or "1.5GiB". K, M, G, T and P are powers of 1024, in either case. Anything else, or less
/// than one byte, is an InputError that names the flag.
[[nodiscard]] std::int64_t parse_byte_count(std::string_view flag, const std::string& text);

}  // namespace wholestep::cli
