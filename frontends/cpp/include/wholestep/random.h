#pragma once

#include <cstdint>
#include <random>
#include <string_view>

namespace wholestep {

/// Random numbers that are the same on every platform. The standard fixes every bit of seed_seq and of the engine but
/// not of its distributions, so none of those is used.
class RandomStream {
 public:
  /// Streams that share a seed are independent if their names differ.
  RandomStream(std::int64_t seed, std::string_view name);
  /// Likewise, for streams that are numbered.
  RandomStream(std::int64_t seed, std::int64_t stream);

  /// In [0, 1).
  [[nodiscard]] double uniform();
  /// As if `uniform` had been called so many times.
  void skip(std::int64_t count) { engine_.discard(count); }
  /// Of mean 0 and standard deviation 1.
  [[nodiscard]] double normal();

 private:
  std::mt19937_64 engine_;
};

}  // namespace wholestep
