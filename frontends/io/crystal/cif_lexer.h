#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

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
[[nodiscard]] std::vector<Lexeme> split_into_lexemes(std::string_view text);

}  // namespace wholestep::io::cif
