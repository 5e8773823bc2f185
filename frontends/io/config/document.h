#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// The text of a deck as a flat list of entries. Nothing else in the command knows the syntax of TOML.

namespace wholestep::config {

/// A table. What it holds are entries of their own.
struct Table {};

/// The text of `{ expr = "..." }`, or of its synonyms `ref` and `raw`.
struct ExpressionText {
  std::string text;
};

/// Valid TOML that no key takes, such as a date.
struct Unusable {
  std::string description;
};

/// An array of arrays of numbers.
using Rows = std::vector<std::vector<double>>;

using Value = std::variant<Table, bool, std::int64_t, double, std::string, std::vector<std::string>, Rows,
                           ExpressionText, Unusable>;

/// The names that lead to an entry, such as {"mesh", "nx"}. The top level has the empty path.
using Path = std::vector<std::string>;

struct Entry {
  Value value;
  /// Where it was written, as messages give it: "deck.toml:12" or "--set mesh.nx=64".
  std::string origin;
  /// For a number such as 007, which is no TOML and may as well be meant as a string: how it was spelt.
  std::string word;
};

/// Every table and key. A table comes directly before all that it holds.
using Document = std::map<Path, Entry>;

/// Throws an InputError, which names `file_name` and the line, if the text is not TOML.
[[nodiscard]] Document parse_document(std::string_view text, const std::string& file_name);

/// Applies "table.key=value", replacing whatever was there. Numbers may also be spelt as in C or Fortran. Any
/// other value that is not TOML is taken as a string.
void apply_override(Document& document, const std::string& assignment);

[[nodiscard]] Path parent_of(Path path);
[[nodiscard]] Path child_of(Path path, std::string_view name);
/// True if `path` is `table` or lies anywhere below it.
[[nodiscard]] bool is_within(const Path& path, const Path& table);

/// TOML that reads back as the same path, or as the same value to the last bit.
[[nodiscard]] std::string to_toml(const Path& path);
[[nodiscard]] std::string to_toml(const Value& value);

}  // namespace wholestep::config
