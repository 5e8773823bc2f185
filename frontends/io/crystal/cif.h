#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// The syntax of CIF 1.1, with no word about what the tags mean.

namespace wholestep::io {

/// Takes a message about something that was read all the same.
using Warn = std::function<void(std::string_view)>;
inline void ignore_warning(std::string_view /*message*/) {}

namespace cif {

struct Value {
  /// Without its quotes or semicolons.
  std::string text;
  /// Only a bare ? or . stands for no value.
  bool quoted = false;
  int line = 0;

  [[nodiscard]] bool is_null() const { return !quoted && (text == "?" || text == "."); }
};

/// A loop, or one tag with its value.
struct Item {
  std::vector<std::string> tags;
  /// Row by row.
  std::vector<Value> values;
  bool is_loop = false;
  int line = 0;
};

struct Block {
  std::string name;
  std::vector<Item> items;
  int line = 0;
};

class BlockReader;

/// Tags match in any case, and with the dot of the newer dictionaries or without.
[[nodiscard]] std::string canonical(std::string_view tag);

/// A mistake of syntax is an InputError with the file and the line. Quotes that are left open, or left off a
/// value with spaces, draw only a warning.
[[nodiscard]] std::vector<Block> read_blocks(const std::filesystem::path& path, const Warn& warn);

}  // namespace cif
}  // namespace wholestep::io
