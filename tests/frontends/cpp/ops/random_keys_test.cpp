#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

TEST_CASE("keys are Threefry's published answers, and bits and fractions are those of JAX 0.10") {
  const auto numbers = [](const std::vector<std::uint64_t>& words) {
    return Tensor(Array({std::ssize(words)}, std::vector<std::int64_t>(words.begin(), words.end())));
  };
  const auto hash = [](const Tensor& seed, const Tensor& counter) {
    return random::fold_in(random::key(seed), counter);
  };
  const Tensor hashed =
      compile(vmap(hash))(numbers({0, ~0ULL, 0x13198a2e'03707344}), numbers({0, ~0ULL, 0x243f6a88'85a308d3}));
  CHECK(elements(astype(hashed, DType::int64) & 0xffffffff) ==
        std::vector<double>{0x6b200159, 0x99ba4efe, 0x1cb996fc, 0xbb002be7, 0xc4923a9c, 0x483df7a0});

  const Tensor key = random::key(42);
  CHECK((take(random::split(key, 3), 2).array() == random::fold_in(key, 2).array()));
  CHECK(elements(random::bits(key, {3}, DType::int32)) == std::vector<double>{2098992034, -1375260455, -1648100871});
  CHECK((random::bits(key, {2}).array() == numbers({7871734211187709741, 276886910877598708}).array()));
  CHECK(elements(random::uniform(key, {2})) == std::vector{0.4267275666499091, 0.015010069515314584});
  CHECK(elements(random::uniform(key, {2}, DType::float32)) == std::vector{0.48870956897735596, 0.6797971725463867});
}

TEST_CASE("a draw is plain arithmetic on positions, alike on any back end and number of threads") {
  const Recording model({random::key(7)}, [](const Leaves& key) {
    return Leaves{random::normal(key[0], {30, 70}), random::uniform(key[0], {2100, 2}),
                  random::integers(key[0], {9}, -3, 1000)};
  });
  const std::vector<Array> expected = model.interpreted();
  CHECK((model.compiled({.threads = 3, .fma = false}) == expected));
  const std::vector<double> fractions = elements(expected[1]);
  double error = 0;
  for (std::size_t i = 0; const double normal : expected[0].values<double>()) {
    const double radius = std::sqrt(-2 * std::log(1 - fractions[i++]));
    error = std::max(error, std::abs(normal / radius - std::sin(std::numbers::pi * (fractions[i++] - 0.5))));
  }
  CHECK(error < 1e-15);
}

TEST_CASE("normal numbers and integers fill their bins as they should") {
  constexpr std::int64_t count = 200'000;
  const auto [normals, integers] = compile([](const Tensor& key, const Tensor& high) {
    const Tensor bins = searchsorted(arange(7) - 3, random::normal(random::fold_in(key, 0), {count}));
    return std::pair{segment_sum(ones({count}), bins, 8),
                     segment_sum(ones({count}), random::integers(random::fold_in(key, 1), {count}, -2, high) + 2, 8)};
  })(random::key(1), 5);
  const auto below = [](int bin) {
    return bin < 0 ? 0 : bin > 6 ? 1 : 0.5 * std::erfc((3 - bin) / std::numbers::sqrt2);
  };
  const auto check = [](double seen, double chance) {
    CHECK(std::abs(seen - chance * count) <= 4 * std::sqrt(chance * count));
  };
  for (int bin = 0; bin < 8; ++bin) {
    check(elements(normals)[bin], below(bin) - below(bin - 1));
    check(elements(integers)[bin], bin < 7 ? 1.0 / 7 : 0);
  }
  CHECK(elements(random::integers(random::key(1), {2}, Tensor(4), arange(2))) == std::vector<double>{4, 4});
}

}  // namespace
}  // namespace wholestep::testing
