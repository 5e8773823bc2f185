#pragma once

#include <cstring>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

namespace wholestep::stand_in {

/// What the stand-in for NVRTC hands to the stand-in for the driver.
struct Cubin {
  int release;       ///< 13 for CUDA 13.
  int architecture;  ///< 90 for sm_90.
  int is_ptx;
  std::string source;
};

inline constexpr std::string_view cubin_heading = "stand-in cubin";

/// The driver is not told the size of an image, so a zero byte ends it.
[[nodiscard]] inline std::string encode(const Cubin& cubin) {
  std::string image(cubin_heading);
  for (const int number : {cubin.release, cubin.architecture, cubin.is_ptx}) image += ' ' + std::to_string(number);
  return image + '\n' + cubin.source + '\0';
}

[[nodiscard]] inline std::optional<Cubin> decode(const char* image) {
  if (std::strncmp(image, cubin_heading.data(), cubin_heading.size()) != 0) return std::nullopt;
  std::istringstream text(image + cubin_heading.size());
  Cubin cubin{};
  if (!(text >> cubin.release >> cubin.architecture >> cubin.is_ptx) || text.get() != '\n') return std::nullopt;
  std::getline(text, cubin.source, '\0');
  return cubin;
}

}  // namespace wholestep::stand_in
