#pragma once

#include <cstdint>

namespace wholestep::workflows::backends {

/// The numbers of NumPy's default_rng(seed): O'Neill's (2014) PCG64, seeded through her seed_seq_fe as SeedSequence is.
class NumpyRandom {
 public:
  explicit NumpyRandom(std::uint64_t seed);

  /// In [0, 1).
  double uniform();
  /// By the ziggurat of Marsaglia and Tsang (2000). Its tables are computed, so NumPy's draws are met to rounding.
  double normal();

 private:
  std::uint64_t next();
  /// How far a draw lies beyond the base of the ziggurat.
  double tail();

  __uint128_t state_ = 0;
  __uint128_t increment_ = 0;
};

}  // namespace wholestep::workflows::backends
