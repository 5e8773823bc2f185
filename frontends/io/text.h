#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// What the readers of TOML, YAML and CIF have in common.

namespace wholestep::io {

/// A text file with no byte-order mark, and lines that end in LF. What is plainly not text is an InputError, and
/// so is a file that is larger than the limit.
[[nodiscard]] std::string read_text(const std::filesystem::path& path, int most_mebibytes);

[[nodiscard]] std::string_view trimmed(std::string_view text);

/// In quotes, on one line and not too long, for a message.
[[nodiscard]] std::string excerpt(std::string_view text);

/// The finite number that the whole text spells, in any locale.
[[nodiscard]] std::optional<double> parse_number(std::string_view text);

}  // namespace wholestep::io
