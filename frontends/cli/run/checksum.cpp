#include "frontends/cli/run/checksum.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <memory>
#include <new>

namespace wholestep::cli {

Checksum& Checksum::add(std::string_view text) {
  value_ = XXH3_64bits_withSeed(text.data(), text.size(), value_);
  return *this;
}

Checksum& Checksum::add(const io::LazyArray& array) {
  add(to_string(array.dtype())).add(to_string(array.shape()));
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_64bits_reset_withSeed(state.get(), value_);
  array.for_each_slab([&](std::int64_t, const Array& slab) {
    XXH3_64bits_update(state.get(), slab.bytes().data(), slab.bytes().size());
  });
  value_ = XXH3_64bits_digest(state.get());
  return *this;
}

std::string Checksum::text() const { return fmt::format("{:016x}", value_); }

}  // namespace wholestep::cli
