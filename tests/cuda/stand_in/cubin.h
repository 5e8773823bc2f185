#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace wholestep::stand_in {

/// What the stand-in for NVRTC hands to the stand-in for the driver.
struct Cubin {
  int architecture;  ///< 90 for sm_90.
  std::string source;
};

inline constexpr std::string_view cubin_heading = "stand-in cubin for sm_";

/// The driver is not told the size of an image, so a zero byte ends it.
[[nodiscard]] inline std::string encode(const Cubin& cubin) {
  return std::string(cubin_heading) + std::to_string(cubin.architecture) + '\n' + cubin.source + '\0';
}

[[nodiscard]] inline std::optional<Cubin> decode(const char* image) {
  if (std::strncmp(image, cubin_heading.data(), cubin_heading.size()) != 0) return std::nullopt;
  char* end = nullptr;
  const int architecture = std::strtol(image + cubin_heading.size(), &end, 10);
  if (*end != '\n') return std::nullopt;
  return Cubin{architecture, end + 1};
}

}  // namespace wholestep::stand_in
