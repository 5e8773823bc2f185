#include "frontends/workflows/backends/numpy_random.h"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace wholestep::workflows::backends {
namespace {

/// A multiplicative hash whose constant changes with each use.
struct RunningHash {
  std::uint32_t constant;
  std::uint32_t multiplier;

  std::uint32_t operator()(std::uint32_t value) {
    value ^= constant;
    constant *= multiplier;
    value *= constant;
    return value ^ (value >> 16);
  }
};

std::array<std::uint64_t, 4> seed_words(std::uint64_t seed) {
  RunningHash stir{0x43b0d7e5, 0x931e8875};
  std::array pool{stir(static_cast<std::uint32_t>(seed)), stir(seed >> 32), stir(0), stir(0)};
  for (const std::uint32_t& source : pool) {
    for (std::uint32_t& target : pool) {
      if (&source == &target) continue;
      target = 0xca01f9dd * target - 0x4973f715 * stir(source);
      target ^= target >> 16;
    }
  }
  RunningHash draw{0x8b51f9dd, 0x58f38ded};
  std::array<std::uint64_t, 4> words{};
  for (std::size_t half = 0; half < 2 * words.size(); ++half)
    words[half / 2] |= std::uint64_t{draw(pool[half % pool.size()])} << (32 * (half % 2));
  return words;
}

/// Layers of equal area under exp(-x^2 / 2), from the top down. Layer 0 is the base, with the tail.
struct Ziggurat {
  static constexpr std::size_t layers = 256;
  static constexpr long double base_edge = 3.6541528853610087963519472518L;

  std::array<double, layers> width{};
  /// Within this the layer lies wholly under the curve.
  std::array<double, layers> core{};
  /// Of the curve at the layer's edge.
  std::array<double, layers> height{};

  Ziggurat() {
    const auto curve = [](long double x) { return std::exp(-x * x / 2); };
    const long double area =
        base_edge * curve(base_edge) +
        std::sqrt(std::numbers::pi_v<long double> / 2) * std::erfc(base_edge / std::numbers::sqrt2_v<long double>);
    width[0] = static_cast<double>(area / curve(base_edge));
    core[0] = static_cast<double>(base_edge);
    height[0] = 1;
    long double edge = base_edge;
    for (std::size_t i = layers - 1; i > 0; --i) {
      width[i] = static_cast<double>(edge);
      height[i] = static_cast<double>(curve(edge));
      edge = i == 1 ? 0 : std::sqrt(-2 * std::log(area / edge + curve(edge)));
      core[i] = static_cast<double>(edge);
    }
  }
};

__uint128_t joined_words(std::uint64_t high, std::uint64_t low) { return (__uint128_t{high} << 64) | low; }

}  // namespace

NumpyRandom::NumpyRandom(std::uint64_t seed) {
  const std::array words = seed_words(seed);
  increment_ = (joined_words(words[2], words[3]) << 1) | 1;
  state_ = increment_ + joined_words(words[0], words[1]);
  next();
}

std::uint64_t NumpyRandom::next() {
  state_ = state_ * joined_words(0x2360ed051fc65da4, 0x4385df649fccf645) + increment_;
  return std::rotr(static_cast<std::uint64_t>((state_ >> 64) ^ state_), static_cast<int>(state_ >> 122));
}

double NumpyRandom::uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

double NumpyRandom::tail() {
  while (true) {
    const double beyond = -std::log1p(-uniform()) / static_cast<double>(Ziggurat::base_edge);
    if (-2 * std::log1p(-uniform()) > beyond * beyond) return beyond;
  }
}

// From the lowest bits up, a word gives the layer, the sign, and 52 bits of the size.
double NumpyRandom::normal() {
  static const Ziggurat ziggurat;
  while (true) {
    const std::uint64_t word = next();
    const auto signed_by = [&](int bit, double size) { return ((word >> bit) & 1) != 0 ? -size : size; };
    const std::size_t layer = word % Ziggurat::layers;
    const double x = static_cast<double>((word << 3) >> 12) * 0x1p-52 * ziggurat.width[layer];
    if (x < ziggurat.core[layer]) return signed_by(8, x);
    if (layer == 0) return signed_by(17, ziggurat.core[0] + tail());
    const double y = std::lerp(ziggurat.height[layer], ziggurat.height[layer - 1], uniform());
    if (y < std::exp(-x * x / 2)) return signed_by(8, x);
  }
}

}  // namespace wholestep::workflows::backends
