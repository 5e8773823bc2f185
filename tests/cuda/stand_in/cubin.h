#pragma once

#include <cstdio>
#include <optional>
#include <string>

namespace wholestep::stand_in {

/// What the stand-in for NVRTC hands to the stand-in for the driver.
struct Cubin {
  int release;       ///< 13 for CUDA 13.
  int architecture;  ///< 90 for sm_90.
  int is_ptx;
  std::string source;
};

/// The driver is not told the size of an image, so a zero byte ends it.
[[nodiscard]] inline std::string encode(const Cubin& cubin) {
  std::string image = "stand-in cubin";
  for (const int number : {cubin.release, cubin.architecture, cubin.is_ptx}) image += ' ' + std::to_string(number);
  return image + '\n' + cubin.source + '\0';
}

[[nodiscard]] inline std::optional<Cubin> decode(const char* image) {
  Cubin cubin{};
  int length = 0;
  if (std::sscanf(image, "stand-in cubin %d %d %d%n", &cubin.release, &cubin.architecture, &cubin.is_ptx, &length) != 3)
    return std::nullopt;
  cubin.source = image + length + 1;
  return cubin;
}

}  // namespace wholestep::stand_in
