#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "frontends/io/crystal/cif.h"

namespace wholestep::io::cif {

struct Token {
  enum class Kind : std::uint8_t { block, loop, tag, value, end };

  Kind kind = Kind::end;
  /// For a block, its name.
  Value content;
};

/// The last token is the end. `file` is for messages.
[[nodiscard]] std::deque<Token> tokenise(std::string_view text, const std::string& file, const Warn& warn);

}  // namespace wholestep::io::cif
