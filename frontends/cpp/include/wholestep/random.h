#pragma once

#include <cstdint>
#include <random>
#include <string_view>

#include <wholestep/tensor.h>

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

/// Random tensors, inside compiled programs too. Each element is a function of a key and of its row-major position, so
/// threads, ranks and devices do not change it. Use a key once, to draw or to make others.
///
/// A key is an int32[2]. Keys, bits and uniform numbers are those of JAX's Threefry.
namespace random {

[[nodiscard]] Tensor key(const Operand& seed);
/// Another key for each integer of `data`, such as the index of a step, along a new last axis.
[[nodiscard]] Tensor fold_in(const Operand& key, const Operand& data);
/// Those for 0, 1, ..., count - 1, as rows.
[[nodiscard]] Tensor split(const Operand& key, std::int64_t count = 2);

/// Every bit of an int32 or an int64.
[[nodiscard]] Tensor bits(const Operand& key, const Shape& shape, DType dtype = DType::int64);
/// In [0, 1).
[[nodiscard]] Tensor uniform(const Operand& key, const Shape& shape, DType dtype = DType::float64);
/// Of mean 0 and standard deviation 1. Like any arithmetic, its last bits depend on CompileOptions::fma.
[[nodiscard]] Tensor normal(const Operand& key, const Shape& shape, DType dtype = DType::float64);
/// From `low` to `high` - 1, with a relative bias of at most (high - low) / 2^64. The bounds broadcast to the shape. If
/// they are not 1 to 2^63 - 1 apart, numbers are refused, and tensors give `low`.
[[nodiscard]] Tensor integers(const Operand& key, const Shape& shape, const Operand& low, const Operand& high);

}  // namespace random
}  // namespace wholestep
