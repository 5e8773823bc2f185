#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wholestep::io {

[[nodiscard]] std::string lower_case(std::string_view text);

/// The slips that turn one name into the other: a letter added, dropped or changed, or two swapped. Case is free.
[[nodiscard]] std::size_t typing_distance(std::string_view a, std::string_view b);

/// The first of the candidates that are closest to `name`, or nothing if there are no candidates.
[[nodiscard]] std::string nearest(std::string_view name, const std::vector<std::string>& candidates);

/// Such as "a, b and c".
[[nodiscard]] std::string listed(const std::vector<std::string>& names, std::string_view conjunction = "and");

/// The bytes in "4096", "256M" or "1.5GiB". K, M, G, T and P are powers of 1024, in either case. Anything else, or less
/// than one byte, is an InputError that names the flag.
[[nodiscard]] std::int64_t parse_byte_count(std::string_view flag, const std::string& text);

}  // namespace wholestep::io
