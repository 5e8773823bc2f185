#include <wholestep/ops.h>
#include <wholestep/random.h>

#include <array>
#include <cmath>
#include <numbers>

#include "frontends/cpp/ops/lines.h"
#include "frontends/cpp/promotion.h"

namespace wholestep::random {
namespace {

/// The high and the low half of 64 bits, as int32.
using Words = std::array<Tensor, 2>;

Words words_of(const Tensor& wide) { return {astype(wide >> 32, DType::int32), astype(wide, DType::int32)}; }
Tensor joined_words(const Words& words) {
  return (astype(words[0], DType::int64) << 32) | (astype(words[1], DType::int64) & 0xffff'ffff);
}

/// The leading bits of an integer, as a number that is not negative.
Tensor leading_bits(const Tensor& x, int count) {
  return (x >> (8 * itemsize(x.dtype()) - count)) & ((std::int64_t{1} << count) - 1);
}

/// Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, Parallel random numbers: as easy as 1, 2, 3, 2011).
Words threefry(const Tensor& key, const Tensor& counters) {
  constexpr std::array rotations{13, 15, 26, 6, 17, 29, 16, 24};
  const Words given{reshape(slice(key, 0, 0, 1), {}), reshape(slice(key, 0, 1, 2), {})};
  const std::array schedule{given[0], given[1], given[0] ^ given[1] ^ 0x1bd1'1bda};
  auto [a, b] = words_of(counters);
  for (int round = 0;; ++round) {
    if (const int injection = round / 4; round % 4 == 0) {
      a = a + schedule[injection % 3];
      b = b + (schedule[(injection + 1) % 3] + injection);
    }
    if (round == 20) return {a, b};
    a = a + b;
    b = a ^ ((b << rotations[round % 8]) | leading_bits(b, rotations[round % 8]));
  }
}

/// The row-major position of each element.
Tensor counters_for(const Shape& shape) {
  Tensor counters = zeros(shape, DType::int64);
  const Shape strides = ir::strides_of(shape);
  for (int axis = 0; axis < counters.ndim(); ++axis)
    counters = counters + strides[axis] * detail::positions(counters, axis);
  return counters;
}

Tensor checked_key(const Operand& key, std::string_view function) {
  const ir::Type& type = key.tensor.state()->type;
  if (type == ir::Type{DType::int32, {2}}) return key.tensor;
  detail::reject(
      key.where, function,
      fmt::format("a key is int32[2], not {}; random::key makes one, and vmap takes several", to_string(type)));
}

Tensor wide_integers(const Operand& x, std::string_view function) {
  if (ir::is_integer(x.tensor.dtype())) return detail::as(x, DType::int64);
  detail::reject(x.where, function, fmt::format("takes integers, not {}", to_string(x.tensor.dtype())));
}

void expect_dtype(bool holds, DType dtype, std::string_view function) {
  if (!holds) detail::reject({}, function, fmt::format("does not make {}", to_string(dtype)));
}

Tensor random_bits(const Tensor& key, const Tensor& counters, DType dtype) {
  const Words words = threefry(key, counters);
  return dtype == DType::int32 ? words[0] ^ words[1] : joined_words(words);
}

Tensor fractions(const Tensor& key, const Tensor& counters, DType dtype) {
  const bool single = dtype == DType::float32;
  const Tensor digits =
      leading_bits(random_bits(key, counters, single ? DType::int32 : DType::int64), single ? 23 : 52);
  return astype(digits, dtype) * detail::epsilon_of(dtype);
}

// The last bits of a library's functions depend on the device, so these two are series. Each is good to rounding.

/// For u in [2^-63, 1]. Powers of two bring it near 1, where the logarithm is 2 artanh((u - 1) / (u + 1)).
Tensor series_log(Tensor u) {
  Tensor exponent = detail::literal(0, DType::float64);
  for (int step = 32; step > 0; step /= 2) {
    const Tensor is_small = u < std::ldexp(std::numbers::sqrt2, -step);
    u = where(is_small, u * std::ldexp(1.0, step), u);
    exponent = where(is_small, exponent - step, exponent);
  }
  const Tensor ratio = (u - 1) / (u + 1);
  Tensor series = detail::literal(0, DType::float64);
  for (int power = 19; power > 0; power -= 2) series = series * square(ratio) + 2.0 / power;
  return exponent * std::numbers::ln2 + ratio * series;
}

/// For |x| up to pi / 2.
Tensor series_sin(const Tensor& x) {
  Tensor series = detail::literal(1, DType::float64);
  for (int power = 21; power > 1; power -= 2) series = 1 - series * (square(x) * (1.0 / (power * (power - 1))));
  return x * series;
}

}  // namespace

Tensor key(const Operand& seed) {
  const CallSite site(seed.where);
  const auto [high, low] = words_of(wide_integers(seed, "key"));
  return stack({high, low}, -1);
}

Tensor fold_in(const Operand& key, const Operand& data) {
  const CallSite site(key.where);
  const auto [high, low] = threefry(checked_key(key, "fold_in"), wide_integers(data, "fold_in"));
  return stack({high, low}, -1);
}

Tensor split(const Operand& key, std::int64_t count) {
  const CallSite site(key.where);
  return fold_in(checked_key(key, "split"), arange(count));
}

Tensor bits(const Operand& key, const Shape& shape, DType dtype) {
  const CallSite site(key.where);
  expect_dtype(ir::is_integer(dtype), dtype, "bits");
  return random_bits(checked_key(key, "bits"), counters_for(shape), dtype);
}

Tensor uniform(const Operand& key, const Shape& shape, DType dtype) {
  const CallSite site(key.where);
  expect_dtype(ir::is_float(dtype), dtype, "uniform");
  return fractions(checked_key(key, "uniform"), counters_for(shape), dtype);
}

// Box and Muller's method, with two counters for each element.
Tensor normal(const Operand& key, const Shape& shape, DType dtype) {
  const CallSite site(key.where);
  expect_dtype(ir::is_float(dtype), dtype, "normal");
  const auto fraction = [&](int which) {
    return fractions(checked_key(key, "normal"), 2 * counters_for(shape) + which, DType::float64);
  };
  const Tensor radius = sqrt(-2 * series_log(1 - fraction(0)));
  return astype(radius * series_sin(std::numbers::pi * (fraction(1) - 0.5)), dtype);
}

Tensor integers(const Operand& key, const Shape& shape, const Operand& low, const Operand& high) {
  const CallSite site(key.where);
  const Tensor least = broadcast_to(wide_integers(low, "integers"), shape);
  const Tensor end = broadcast_to(wide_integers(high, "integers"), shape);
  const Tensor drawn = bits(checked_key(key, "integers"), shape);
  if (!low.literal || !high.literal) return least + drawn % where(end > least, maximum(end - least, 1), 1);
  // With a count that is a literal, the numbers are known to be good indices.
  const auto from = low.tensor.item<std::int64_t>();
  const auto to = high.tensor.item<std::int64_t>();
  std::int64_t count = 0;
  if (to <= from || __builtin_sub_overflow(to, from, &count))
    detail::reject(key.where, "integers", fmt::format("the bounds {} and {} are not 1 to 2^63 - 1 apart", from, to));
  return least + drawn % count;
}

}  // namespace wholestep::random
