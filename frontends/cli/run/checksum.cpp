#include "frontends/cli/run/checksum.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace wholestep::cli {

Checksum& Checksum::add(std::string_view text) {
  value_ = XXH3_64bits_withSeed(text.data(), text.size(), value_);
  return *this;
}

Checksum& Checksum::add(const Array& array) {
  add(to_string(array.dtype())).add(to_string(array.shape()));
  value_ = XXH3_64bits_withSeed(array.bytes().data(), array.bytes().size(), value_);
  return *this;
}

Checksum& Checksum::add(const std::map<std::string, Array>& arrays) {
  for (const auto& [name, array] : arrays) add(name).add(array);
  return *this;
}

std::string Checksum::text() const { return fmt::format("{:016x}", value_); }

}  // namespace wholestep::cli
