#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// A YAML document as a plain tree, each of whose nodes knows where it was stated.

namespace wholestep::io::yaml {

struct Node {
  enum class Kind : std::uint8_t { empty, scalar, list, map };

  Kind kind = Kind::empty;
  /// Its key, if it is in a map.
  std::string name;
  std::string text;
  std::vector<Node> children;
  /// "file:line", or the flag that set it.
  std::string origin;

  /// Null if there is none of that name.
  [[nodiscard]] const Node* child(std::string_view key) const;
};

/// The root is a map, and merge keys are resolved. Bad syntax and repeated keys are an InputError with the file and the
/// line.
[[nodiscard]] Node read(const std::filesystem::path& path);

/// Applies "a.b=value", whose value is YAML or else plain text. It is an InputError if a is stated, but not as a map.
void apply_override(Node& root, const std::string& assignment);

/// The names in "a.b.c".
[[nodiscard]] std::vector<std::string> split_key(std::string_view key);

}  // namespace wholestep::io::yaml
