#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "frontends/io/spelling.h"

// What the readers of CIF and YAML have in common.

namespace wholestep::io {

/// Takes a message about something that was read all the same.
using Warn = std::function<void(std::string_view)>;
inline void ignore_warning(std::string_view /*message*/) {}

/// A text file with no byte-order mark, and lines that end in LF. What is plainly not text is an InputError, and
/// so is a file that is larger than the limit.
[[nodiscard]] std::string read_lines(const std::filesystem::path& path, int most_mebibytes);

[[nodiscard]] std::string_view trimmed(std::string_view text);

/// In quotes, on one line and not too long, for a message.
[[nodiscard]] std::string excerpt(std::string_view text);

/// The finite number that the whole text spells, in any locale.
[[nodiscard]] std::optional<double> parse_number(std::string_view text);

}  // namespace wholestep::io
