#include "codegen/fft/radices.h"

#include <algorithm>

namespace wholestep::codegen::fft {
namespace {

/// The code of a prime butterfly grows as its square. Beyond this, Bluestein's method is no slower.
constexpr int largest_prime_radix = 19;

/// A GPU runs the butterflies of a pass side by side. Short lines leave most of it idle, so there it pays to make more
/// and smaller ones. The number of lines must not matter, or ranks would round differently from one process.
constexpr std::int64_t longest_short_gpu_line = 512;

}  // namespace

int largest_radix(std::int64_t n, const ir::Machine& machine) {
  if (machine.gpu) return n <= longest_short_gpu_line ? 4 : 8;
  return machine.vector_registers / 2;
}

std::vector<int> choose_radices(std::int64_t n, const ir::Machine& machine) {
  std::vector<int> primes;
  for (int prime = 2; prime <= largest_prime_radix; ++prime) {
    for (; n % prime == 0; n /= prime) primes.insert(primes.begin(), prime);
  }
  if (n != 1) return {};

  // As few passes as may be, with the primes dealt out so that the passes are about equal.
  const int largest = largest_radix(n, machine);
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
