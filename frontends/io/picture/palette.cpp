#include "frontends/io/picture/palette.h"

#include <algorithm>

namespace wholestep::io::picture {
namespace {

constexpr int grey_levels = 16;
constexpr int sequential_levels = 110;
/// Odd, so that zero has a colour of its own.
constexpr int diverging_levels = 129;
static_assert(grey_levels + sequential_levels + diverging_levels + 1 == 256);

int squared_distance(Colour a, Colour b) {
  const auto square = [&](auto channel) { return (channel(a) - channel(b)) * (channel(a) - channel(b)); };
  return square(red) + square(green) + square(blue);
}

}  // namespace

Palette::Palette() {
  const auto add_ramp = [&](int levels, auto colour) {
    for (int level = 0; level < levels; ++level) colours_.push_back(colour(level / (levels - 1.0)));
  };
  add_ramp(grey_levels, [](double fraction) { return blend(white, ink, fraction); });
  add_ramp(sequential_levels, [](double fraction) { return colour_at(ColourMap::sequential, fraction); });
  add_ramp(diverging_levels, [](double fraction) { return colour_at(ColourMap::diverging, fraction); });
  colours_.push_back(not_finite_colour);
}

std::uint8_t Palette::nearest(Colour colour) {
  const auto [entry, is_new] = known_.try_emplace(colour);
  if (is_new) {
    const auto distance = [&](Colour candidate) { return squared_distance(candidate, colour); };
    entry->second = static_cast<std::uint8_t>(std::ranges::min_element(colours_, {}, distance) - colours_.begin());
  }
  return entry->second;
}

}  // namespace wholestep::io::picture
