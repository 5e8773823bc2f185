// Prints what all the cores can do together: GB/s to and from main memory, and GFLOP/s in float64 and in float32.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>
#include <vector>

namespace {

#ifdef __AVX512F__
constexpr int vector_bytes = 64;
#else
constexpr int vector_bytes = 32;
#endif

/// Per second, in billions. `work` runs on every core, and returns how much it did there.
double best_rate(const auto& work) {
  double best = 0;
  for (int round = 0; round < 15; ++round) {
    double total = 0;
    const auto start = std::chrono::steady_clock::now();
#pragma omp parallel reduction(+ : total)
    total += work();
    best = std::max(best, total / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best / 1e9;
}

/// In place, so that no line is fetched only to be overwritten.
double bandwidth() {
  constexpr std::size_t length = 1 << 26;
  std::vector<double> x(length, 1);
  const std::vector<double> y(length, 1);
  return best_rate([&] {
    std::size_t count = 0;
#pragma omp for simd schedule(static) nowait
    for (std::size_t i = 0; i < length; ++i) {
      x[i] += 0.5 * y[i];
      ++count;
    }
    return 3.0 * sizeof(double) * static_cast<double>(count);
  });
}

/// With enough independent multiply-adds to hide the wait for each.
template <class Real>
double arithmetic() {
  using Vector [[gnu::vector_size(vector_bytes)]] = Real;
  constexpr int chains = 12;
  constexpr int length = 1 << 23;
  std::atomic<Real> opaque = 0.5;
  return best_rate([&] {
    const Vector half = Vector{} + opaque.load();
    Vector sums[chains];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the vector attribute.
    for (int i = 0; i < chains; ++i) sums[i] = half * static_cast<Real>(i);
    for (int step = 0; step < length; ++step) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = sum * half + half;
    }
    Vector total{};
    for (const Vector& sum : sums) total += sum;
    opaque = total[0] / (2 * chains);
    return 2.0 * chains * length * vector_bytes / sizeof(Real);
  });
}

}  // namespace

int main() { std::cout << bandwidth() << ' ' << arithmetic<double>() << ' ' << arithmetic<float>() << '\n'; }
