#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

// The words of a CIF, by gemmi's grammar. This part is C++17, since clang cannot compile gemmi's parser as C++20.

namespace wholestep::io::cif {

struct Lexeme {
  enum class Kind : std::uint8_t { heading, loop, tag, word, quoted, open_quote, text_field, open_text_field };

  Kind kind = Kind::word;
  /// With any quotes or semicolons.
  std::string_view text;
  int line = 0;
};

/// Any text can be split, so that the caller decides what is a slip and what is an error.
void for_each_lexeme(std::string_view text, const std::function<void(const Lexeme&)>& visit);

}  // namespace wholestep::io::cif
