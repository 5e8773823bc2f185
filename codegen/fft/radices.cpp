#include "codegen/fft/radices.h"

#include <algorithm>

namespace wholestep::codegen::fft {
namespace {

/// The code of a prime butterfly grows as its square. Beyond this, Bluestein's method is no slower.
constexpr int largest_prime_radix = 19;

}  // namespace

std::vector<int> choose_radices(std::int64_t n, const ir::Machine& machine) {
  std::vector<int> primes;
  for (int prime = 2; prime <= largest_prime_radix; ++prime) {
    for (; n % prime == 0; n /= prime) primes.insert(primes.begin(), prime);
  }
  if (n != 1) return {};

  // As few passes as the registers allow, with the primes dealt out so that the passes are about equal.
  const int largest = machine.vector_registers / 2;
  for (std::size_t passes = 1;; ++passes) {
    std::vector<int> radices(passes, 1);
    const auto place = [&](int prime) {
      int& smallest = *std::ranges::min_element(radices);
      smallest *= prime;
      return smallest <= std::max(largest, prime);
    };
    if (!std::ranges::all_of(primes, place)) continue;
    // The first pass has no twiddles to load, so it takes the largest.
    std::ranges::sort(radices, std::greater());
    return radices;
  }
}

}  // namespace wholestep::codegen::fft
