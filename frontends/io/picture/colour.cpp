#include "frontends/io/picture/colour.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace wholestep::io::picture {
namespace {

// Even samples of viridis, by Nathaniel Smith, Stéfan van der Walt and Eric Firing (CC0). Its lightness rises steadily.
constexpr std::array<Colour, 17> viridis{0x440154, 0x48186a, 0x472d7b, 0x424086, 0x3b528b, 0x33638d,
                                         0x2c728e, 0x26828e, 0x21918c, 0x1fa088, 0x28ae80, 0x3fbc73,
                                         0x5ec962, 0x84d44b, 0xaddc30, 0xd8e219, 0xfde725};

// RdBu, reversed, from ColorBrewer by Cynthia Brewer (Apache-2.0).
constexpr std::array<Colour, 11> blue_to_red{0x053061, 0x2166ac, 0x4393c3, 0x92c5de, 0xd1e5f0, 0xf7f7f7,
                                             0xfddbc7, 0xf4a582, 0xd6604d, 0xb2182b, 0x67001f};

/// After the first, these are from Okabe and Ito's set, which the colour-blind can tell apart.
constexpr std::array<Colour, 6> series_colours{line_blue, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00};

Colour interpolate(std::span<const Colour> stops, double fraction) {
  const double position = std::clamp(fraction, 0.0, 1.0) * static_cast<double>(stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(position), stops.size() - 2);
  return blend(stops[below], stops[below + 1], position - static_cast<double>(below));
}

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

Colour blend(Colour from, Colour to, double fraction) {
  const auto mix = [&](auto channel) {
    return static_cast<Colour>(std::lround(channel(from) + fraction * (channel(to) - channel(from))));
  };
  return mix(red) << 16 | mix(green) << 8 | mix(blue);
}

Colour series_colour(std::size_t index) { return series_colours[index % series_colours.size()]; }

Colour colour_at(ColourMap map, double fraction) {
  if (std::isnan(fraction)) return not_finite_colour;
  return map == ColourMap::sequential ? interpolate(viridis, fraction) : interpolate(blue_to_red, fraction);
}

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
