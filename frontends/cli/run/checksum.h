#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "frontends/io/lazy_array.h"

namespace wholestep::cli {

/// A chain of 64-bit XXH3 hashes, each the seed of the next.
class Checksum {
 public:
  Checksum& add(std::string_view text);
  /// Its type and shape count, as well as its elements.
  Checksum& add(const io::LazyArray& array);
  template <class AnyArray>
  Checksum& add(const std::map<std::string, AnyArray>& arrays) {
    for (const auto& [name, array] : arrays) add(name).add(array);
    return *this;
  }

  /// Sixteen hexadecimal digits.
  [[nodiscard]] std::string text() const;

 private:
  std::uint64_t value_ = 0;
};

}  // namespace wholestep::cli
