#pragma once

#include <wholestep/array.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace wholestep::cli {

/// A chain of 64-bit XXH3 hashes, each the seed of the next.
class Checksum {
 public:
  Checksum& add(std::string_view text);
  /// Its type and shape count, as well as its elements.
  Checksum& add(const Array& array);
  Checksum& add(const std::map<std::string, Array>& arrays);

  /// Sixteen hexadecimal digits.
  [[nodiscard]] std::string text() const;

 private:
  std::uint64_t value_ = 0;
};

}  // namespace wholestep::cli
