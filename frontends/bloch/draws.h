#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace wholestep::bloch {

/// Random numbers that do not depend on the standard library's distributions, which differ between platforms.
class Draws {
 public:
  /// Those of one seed are independent if their streams differ.
  Draws(std::int64_t seed, std::int64_t stream) {
    std::seed_seq sequence{seed, seed >> 32, stream};
    engine_.seed(sequence);
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

  /// By the method of Box and Muller.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace wholestep::bloch
