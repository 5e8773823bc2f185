#pragma once

#include <cstddef>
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

}  // namespace wholestep::io
