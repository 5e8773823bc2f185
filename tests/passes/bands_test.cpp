#include <doctest/doctest.h>

#include <random>

#include "passes/pipeline.h"
#include "tests/codegen/random_model.h"

namespace wholestep::testing {
namespace {

std::vector<ir::Group> bands_of(const Recording& model, const ir::Machine& machine = {}) {
  std::vector<ir::Group> groups = passes::make_plan(model.graph, {machine}).groups;
  std::erase_if(groups, [](const ir::Group& group) { return group.kind != ir::Group::Kind::bands; });
  return groups;
}

/// Layers over many rows, a few of which look at other rows, in a loop and with the gradient by the weights.
Recording random_network(int seed) {
  std::mt19937_64 bits(seed);
  const auto below = [&](int limit) { return static_cast<int>(bits() % limit); };
  const std::int64_t rows = seed % 4 == 0 ? 2048 + 256 * below(3) : 1024 + below(300);
  const std::int64_t width = std::array{3, 5, 8, 16, 19}[below(5)];
  const DType dtype = seed % 3 == 2 ? DType::float32 : DType::float64;
  std::vector<int> kinds(4);
  for (int& kind : kinds) kind = below(8);
  const auto layer = [&](int kind, const Tensor& h, const Tensor& weights) -> Tensor {
    switch (kind) {
      case 0: return exp(h) / sum(exp(h), 1, true);
      case 1: return h - expand_dims(max(h * h, 1), 1) * roll(h, 1, 1);
      case 2: return h * roll(sin(h), 1, 0);
      case 3: return h - mean(h, 0, true);
      case 4: return reshape(cos(reshape(h, {-1})), h.shape()) + h * sum(h, 1, true) / 8;
      default: return tanh(matmul(h, weights) + slice(weights, 0, 0, 1));
    }
  };
  return {{random_array(dtype, {rows, width}, seed), random_array(dtype, {width, width}, seed + 1)},
          [&](const Leaves& in) {
            const auto last = [&](const Tensor& weights) {
              return scan(2, in[0], [&](Tensor h) {
                for (const int kind : kinds) h = layer(kind, h, weights / 4);
                return h;
              });
            };
            return Leaves{last(in[1]), grad([&](const Tensor& weights) { return mean(square(last(weights))); })(in[1])};
          }};
}

TEST_CASE("kernels in bands give the bits of whole ones, for any number of threads") {
  int banded = 0;
  for (int seed = 0; seed < seed_count(10); ++seed) {
    CAPTURE(seed);
    const Recording model = random_network(seed);
    codegen::llvm::Target target = some_target(seed);
    const std::vector<Array> whole = model.compiled({.threads = 1}, target);
    const std::vector<Array> expected = model.interpreted();
    const double tolerance = expected[0].dtype() == DType::float32 ? 1e-4 : 1e-12;
    for (std::size_t i = 0; i < expected.size(); ++i) CHECK(relative_error(whole[i], expected[i], 1) < tolerance);
    target.machine.least_tiled_bytes = 0;
    banded += bands_of(model, target.machine).empty() ? 0 : 1;
    for (const int threads : {1, 3}) CHECK((model.compiled({.threads = threads}, target) == whole));
  }
  CHECK(2 * banded > seed_count(10));
}

TEST_CASE("the hidden layers of a network over many points never exist whole") {
  const Recording model(
      {Array(DType::float64, {10'000, 8}), Array(DType::float64, {8, 32}), Array(DType::float64, {32, 32})},
      [](const Leaves& in) { return Leaves{sum(tanh(matmul(tanh(matmul(in[0], in[1])), in[2])), 1)}; });
  CHECK(bands_of(model).size() == 1);
  CHECK(passes::make_plan(model.graph, {}).arena_bytes < 10'000 * 32);
}

TEST_CASE("a long product is summed in blocks, whichever factors are transposed, and in bands with their makers") {
  for (int seed = 0; seed < 4; ++seed) {
    const std::int64_t depth = seed == 0 ? 256 * 48 : 2048 + 77 * seed;
    const auto factor = [&](std::int64_t width, bool deep_first) {
      return floor(4 *
                   Tensor(random_array(DType::float64, deep_first ? Shape{depth, width} : Shape{width, depth}, seed)));
    };
    const Recording model({factor(5, seed % 2 == 0), factor(12, seed < 2)}, [&](const Leaves& in) {
      return Leaves{matmul(seed % 2 == 0 ? transpose(in[0]) : in[0], seed < 2 ? in[1] + 1 : transpose(in[1]))};
    });
    CHECK((model.compiled({.threads = 3}, some_target(seed + 1)) == model.interpreted()));
    if (seed == 0) CHECK(bands_of(model).size() == 1);
  }
}

}  // namespace
}  // namespace wholestep::testing
