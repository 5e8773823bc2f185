#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wholestep::io {

/// Conversions between UTF-8 and little-endian UCS-4, in which NumPy keeps text. Malformed input gives nothing.
[[nodiscard]] std::optional<std::string> utf8_to_ucs4(std::string_view utf8);
[[nodiscard]] std::optional<std::string> ucs4_to_utf8(std::string_view ucs4);

}  // namespace wholestep::io
