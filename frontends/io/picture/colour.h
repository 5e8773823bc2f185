#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace wholestep::io::picture {

/// 0xRRGGBB in sRGB, which is also a pixel of a canvas.
using Colour = std::uint32_t;

inline constexpr Colour white = 0xffffff;
inline constexpr Colour ink = 0x202020;
inline constexpr Colour grid_grey = 0xe4e4e4;
inline constexpr Colour line_blue = 0x2166ac;
/// Magenta, which is in neither colour map.
inline constexpr Colour not_finite_colour = 0xff00ff;

[[nodiscard]] constexpr int red(Colour colour) { return static_cast<int>(colour >> 16 & 0xff); }
[[nodiscard]] constexpr int green(Colour colour) { return static_cast<int>(colour >> 8 & 0xff); }
[[nodiscard]] constexpr int blue(Colour colour) { return static_cast<int>(colour & 0xff); }

/// The colour `fraction` of the way from one to another.
[[nodiscard]] Colour blend(Colour from, Colour to, double fraction);

/// Colours that tell sets of points apart. They repeat after a few.
[[nodiscard]] Colour series_colour(std::size_t index);

enum class ColourMap { sequential, diverging };

/// The colour at a fraction of a map. Fractions beyond 0 and 1 take the colour of the end, and NaN that of no number.
[[nodiscard]] Colour colour_at(ColourMap map, double fraction);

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
