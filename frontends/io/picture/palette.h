#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "frontends/io/picture/colour.h"

namespace wholestep::io::picture {

/// 256 colours that serve every picture of fields: both colour maps, and the greys of text. A palette that is fixed
/// keeps a movie from flickering, as it would if each frame chose its own.
class Palette {
 public:
  Palette();

  [[nodiscard]] const std::vector<Colour>& colours() const { return colours_; }
  [[nodiscard]] std::uint8_t nearest(Colour colour);

 private:
  std::vector<Colour> colours_;
  /// A picture has only a few thousand different colours.
  std::unordered_map<Colour, std::uint8_t> known_;
};

}  // namespace wholestep::io::picture
