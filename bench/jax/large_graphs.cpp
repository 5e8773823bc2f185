// Their loops are C++ loops, so each turn adds to the graph. compiling.py has their twins in NumPy.

#include <vector>

#include "bench/jax/models.h"

namespace wholestep::bench {
namespace {

/// Pieces of four, each scaled differently, are joined in reverse order.
Tensor slices(int count, const Tensor& parameter, const Tensor& start) {
  const Tensor x = sin(parameter * start);
  std::vector<Tensor> pieces;
  for (std::int64_t i = count; i > 0; --i) pieces.push_back(i * slice(x, 0, 4 * (i - 1), 4 * i));
  return sum(concatenate(pieces) * start);
}

Tensor reductions(int count, const Tensor& parameter, const Tensor& start) {
  Tensor x = start;
  for (int i = 0; i < count; ++i) x = x - 0.001 * parameter * mean(x * x);
  return sum(x * x);
}

Tensor stencils(int count, const Tensor& parameter, const Tensor& start) {
  Tensor u = start;
  for (int i = 0; i < count; ++i) u = u + 0.001 * parameter * (roll(u, 1, 0) - 2 * u + roll(u, -1, 0));
  return sum(u * u);
}

Tensor prime_fft(const Tensor& parameter, const Tensor& start) { return sum(start * abs(fft(sin(parameter * start)))); }

}  // namespace

Models large_graphs() {
  Models models{{"fft_100003", {{100'003}, prime_fft}}};
  for (const int count : {100, 1000}) {
    const std::string suffix = "_" + std::to_string(count);
    models["slices" + suffix] = {{std::int64_t{4} * count}, std::bind_front(slices, count)};
    models["reductions" + suffix] = {{1024}, std::bind_front(reductions, count)};
    models["stencils" + suffix] = {{1024}, std::bind_front(stencils, count)};
  }
  return models;
}

}  // namespace wholestep::bench
