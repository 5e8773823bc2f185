#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// A deck or an experiment as a flat list of entries, whatever its syntax.

namespace wholestep::config {

enum class Syntax : std::uint8_t { toml, yaml };

/// A table. What it holds are entries of their own.
struct Table {};

/// The text of `{ expr = "..." }`, or of its synonyms `ref` and `raw`.
struct ExpressionText {
  std::string text;
};

/// A value of YAML, whose type is the one that is asked of it: 1 may be a number, a name, true or a list of one.
struct Untyped {
  /// None for an empty value, and one for a scalar.
  std::vector<std::string> scalars;
  bool is_list = false;
};

/// What is valid, but no key takes, such as a date.
struct Unusable {
  std::string description;
};

/// An array of arrays of numbers.
using Rows = std::vector<std::vector<double>>;

using Value = std::variant<Table, bool, std::int64_t, double, std::string, std::vector<std::string>,
                           std::vector<double>, Rows, ExpressionText, Untyped, Unusable>;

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

/// Throws an InputError, which names `file_name` and the line, if the text is not in this syntax.
[[nodiscard]] Document parse_document(std::string_view text, const std::string& file_name,
                                      Syntax syntax = Syntax::toml);

/// Applies "table.key=value", replacing whatever was there. A value that is not in this syntax is taken as a string.
/// In TOML, numbers may also be spelt as in C or Fortran.
void apply_override(Document& document, const std::string& assignment, Syntax syntax = Syntax::toml);

[[nodiscard]] Path parent_of(Path path);
[[nodiscard]] Path child_of(Path path, std::string_view name);
/// True if `path` is `table` or lies anywhere below it.
[[nodiscard]] bool is_within(const Path& path, const Path& table);

/// TOML that reads back as the same path, or as the same value to the last bit. What TOML cannot hold is described.
[[nodiscard]] std::string to_toml(const Path& path);
[[nodiscard]] std::string to_toml(const Value& value);

}  // namespace wholestep::config
