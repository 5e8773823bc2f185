#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace wholestep::testing {

// The published ends and middles of the two colour maps, and the other colours that stand for data.
inline constexpr std::uint32_t viridis_lowest = 0x440154;
inline constexpr std::uint32_t viridis_middle = 0x21918c;
inline constexpr std::uint32_t viridis_highest = 0xfde725;
inline constexpr std::uint32_t darkest_blue = 0x053061;
inline constexpr std::uint32_t neutral = 0xf7f7f7;
inline constexpr std::uint32_t darkest_red = 0x67001f;
inline constexpr std::uint32_t magenta = 0xff00ff;
inline constexpr std::uint32_t curve_blue = 0x2166ac;

/// The pixels of one colour: how many, and their mean position from the top left.
struct Patch {
  int area = 0;
  double x = 0;
  double y = 0;
};

/// A decoded picture, as rows of 0xRRGGBB from the top.
struct Image {
  int width = 0;
  std::vector<std::uint32_t> pixels;

  [[nodiscard]] int height() const { return static_cast<int>(pixels.size()) / width; }
  [[nodiscard]] Patch patch(std::uint32_t colour) const;
};

struct Animation {
  std::vector<Image> frames;
  /// In hundredths of a second, for each frame.
  std::vector<int> delays;
};

[[nodiscard]] Image decode_png(const std::filesystem::path& path);
[[nodiscard]] Animation decode_gif(const std::filesystem::path& path);

}  // namespace wholestep::testing
