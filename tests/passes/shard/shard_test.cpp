#include <doctest/doctest.h>

#include <cstdlib>

#include "ir/plan.h"
#include "passes/pipeline.h"
#include "tests/codegen/random_model.h"
#include "tests/support/thread_ranks.h"

// The oracle is the same program in one process, which other tests hold to the interpreter.

namespace wholestep::testing {
namespace {

/// With all arrays taken for large ones, so that halos travel during the work on the interior.
codegen::llvm::Target eager_target(int number = 0) {
  codegen::llvm::Target target = some_target(number);
  target.machine.least_tiled_bytes = 0;
  return target;
}

void check_same_bits(const Recording& model, const Sharding& sharding, int count, CompileOptions options = {},
                     const codegen::llvm::Target& target = eager_target()) {
  options.threads = 1;
  options.cache = false;
  const std::vector<Array> expected = model.compiled(options, target);
  options.sharding = sharding;
  on_ranks(count, [&] {
    const std::vector<Array> actual = model.compiled(options, target);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CAPTURE(i);
      CHECK((actual[i] == expected[i]));
    }
  });
}

/// Two to four ranks, along whichever axes the seed picks.
void check_on_some_grid(const Recording& model, int seed) {
  const Shape& grid = model.arguments[0].shape();
  Shape parts(grid.size(), 1);
  const auto cut = [&](std::size_t axis, int count) {
    axis %= grid.size();
    if (parts[axis] * count <= grid[axis]) parts[axis] *= count;
  };
  cut(seed / 3, seed % 3 == 0 ? 3 : 2);
  if (seed % 3 == 1) cut(seed / 9, 2);
  check_same_bits(model, {grid, parts}, static_cast<int>(ir::element_count(parts)), {}, eager_target(seed / 2));
}

ir::Plan plan_of(const Recording& model, const Shape& parts, int rank) {
  const passes::Partition partition(model.arguments[0].shape(), parts);
  return passes::make_plan(model.graph, {eager_target().machine, true, passes::Shard{partition, rank, {true}, true}});
}

std::vector<ir::Step> exchanges_of(const ir::Plan& plan) {
  std::vector<ir::Step> all;
  ir::for_each_step(plan.body, [&](const ir::Step& step) {
    if (step.kind == ir::Step::Kind::exchange) all.push_back(step);
  });
  return all;
}

TEST_CASE("random graphs have the same bits on several ranks") {
  for (int seed = 0; seed < seed_count(45); ++seed) {
    CAPTURE(seed);
    const std::array kinds{Arithmetic::exact, Arithmetic::smooth64, Arithmetic::exact, Arithmetic::smooth32};
    check_on_some_grid(random_model(seed, kinds.at(seed % 4)), seed);
  }
}

TEST_CASE("random chains of stencils have the same bits on several ranks") {
  for (int seed = 0; seed < seed_count(9); ++seed) {
    CAPTURE(seed);
    check_on_some_grid(random_stencils(seed), 4 * seed);
  }
}

Tensor nonlinear_step(const Tensor& f, const Tensor& rate) {
  const Boundary wall{Boundary::Kind::dirichlet, 0.1};
  const GridAxis x{0, 1.0, wall, wall};
  const Tensor flow = flux_divergence(face_difference(f, x), x) + f * centred_difference(f, {1});
  return f + rate * (flow + centred_difference(f, {2}));
}

TEST_CASE("M1: uneven shards give the bits of fields, sums and gradients, under any budget") {
  const Shape grid{13, 10, 6};
  const Recording model({random_array(DType::float64, grid, 1), 0.05}, [](const Leaves& in) {
    const auto run = [](const Leaves& x) {
      return scan(10, x[0], [&](const Tensor& f) { return nonlinear_step(f, x[1]); });
    };
    const auto [value, slopes] = value_and_grad([&](const Leaves& x) { return sum(square(run(x))); })(in);
    return Leaves{run(in), value, slopes[0], slopes[1]};
  });
  check_same_bits(model, {grid}, 2);
  check_same_bits(model, {grid}, 3, {.checkpoint_bytes = 40'000});
  check_same_bits(model, {grid, {1, 2, 2}}, 4, {.checkpoint_bytes = 40'000});
}

TEST_CASE("M2: a mixed derivative gets its corners, and its adjoint passes a dot-product test") {
  const Shape grid{9, 8};
  for (const bool periodic : {true, false}) {
    const auto mixed = [&](const Tensor& f) {
      const Boundary edge{periodic ? Boundary::Kind::periodic : Boundary::Kind::free};
      return centred_difference(centred_difference(f, {0, 1.0, edge, edge}), {1, 1.0, edge, edge});
    };
    const Tensor u = random_array(DType::float64, grid, 1);
    const Tensor v = random_array(DType::float64, grid, 2);
    const auto both = [&](const Tensor& x, const Tensor& y) {
      return std::pair{mixed(x), grad([&](const Tensor& f) { return sum(mixed(f) * y); })(x)};
    };
    const Array expected = compile(both)(u, v).first.array();
    on_ranks(4, [&] {
      const Sharding sharding{grid, {2, 2}, true};
      const auto [x, y] =
          compile([](const Leaves& in) { return std::pair{in[0], in[1]}; }, {.sharding = sharding})(Leaves{u, v});
      const auto [image, adjoint] = compile(both, {.sharding = sharding})(x, y);
      CHECK((ranks::collect(image) == expected));
      CHECK(relative_error(sum(ranks::collect(adjoint) * u), sum(expected * v)) < 1e-13);
    });
  }
}

TEST_CASE("M3: a map may land far outside its shard, and a shard may be thinner than its halo") {
  const Shape grid{8, 6};
  const Tensor landing = reshape((arange(8) + 5) % 8, {8, 1});
  const Recording model({random_array(DType::float64, grid, 1)}, [&](const Leaves& in) {
    const auto run = [&](const Tensor& start) {
      return scan(3, start, [&](const Tensor& f) {
        return sin(take_along_axis(f, landing, 0)) + 0.5 * roll(f, 5, 0) * shift(f, -3, 0);
      });
    };
    return Leaves{run(in[0]), grad([&](const Tensor& f) { return sum(run(f)); })(in[0])};
  });
  check_same_bits(model, {grid, {4, 1}}, 4);
}

TEST_CASE("three axes can be cut at once") {
  const Shape grid{7, 6, 5};
  const Recording model({random_array(DType::float64, grid, 1)}, [](const Leaves& in) {
    return scan(2, in, [](const Leaves& f) { return Leaves{sin(f[0] + roll(roll(roll(f[0], 1, 0), -1, 1), 1, 2))}; });
  });
  check_same_bits(model, {grid, {2, 2, 2}}, 8);
}

TEST_CASE("long sums keep their order of terms, whatever is fused with them") {
  const Shape grid{40, 1100};
  const Recording model({random_array(DType::float64, grid, 1)}, [](const Leaves& in) {
    const Tensor narrow = astype(scan(2, in[0], [](const Tensor& f) { return sin(f); }) * 3, DType::float32);
    return Leaves{sum(narrow), sum(narrow, 0), sum(reshape(in[0], {-1}))};
  });
  check_same_bits(model, {grid, {1, 3}}, 3);
  check_same_bits(model, {grid, {2, 1}}, 2);
}

TEST_CASE("the vectors that a library multiplies by one matrix are shared out") {
  const Shape grid{128, 771};
  const Tensor matrix = random_array(DType::float64, {128, 128}, 2);
  const Recording model({random_array(DType::float64, grid, 1)}, [&](const Leaves& in) {
    return Leaves{scan(2, in[0], [&](const Tensor& f) { return matmul(matrix, f); })};
  });
  CHECK(relative_error(model.compiled()[0], model.interpreted()[0]) < 1e-13);
  check_same_bits(model, {grid, {1, 2}}, 2);
  for (const ir::Buffer& buffer : plan_of(model, {1, 3}, 1).buffers) CHECK(buffer.type.size() <= 128 * 771 / 3);
}

TEST_CASE("halos pass from card to card, through the host or by a CUDA-aware MPI") {
  const Shape grid{64, 4, 3};
  const auto run = [](const Tensor& f) { return scan(3, f, [](const Tensor& g) { return nonlinear_step(g, 0.1); }); };
  const auto slope = grad([&](const Tensor& f) { return sum(square(run(f))); });
  const Tensor start = random_array(DType::float64, grid, 1);
  const Array expected = compile(slope)(start).array();
  const auto check = [&] { CHECK((compile(slope, {.sharding = {grid}})(start).array() == expected)); };
  on_ranks(2, check);
  const char* back_end = std::getenv("WHOLESTEP_TEST_BACK_END");
  if (back_end != nullptr && std::string_view(back_end) == "cuda") on_ranks(2, check, /*reach_gpu_memory=*/true);
}

TEST_CASE("a chain of stencils takes one exchange a step, of its whole halo, during the work on the interior") {
  const Recording model({random_array(DType::float64, {256, 10, 6}, 1)}, [](const Leaves& in) {
    return Leaves{scan(5, in[0], [](const Tensor& f) { return nonlinear_step(nonlinear_step(f, 0.1), 0.1); })};
  });
  const std::vector<ir::Step> exchanges = exchanges_of(plan_of(model, {4, 1, 1}, 1));
  REQUIRE(exchanges.size() == 1);
  CHECK_FALSE(exchanges[0].blocks[0].empty());
  REQUIRE(exchanges[0].received.size() == 2);
  for (const ir::Message& message : exchanges[0].received) CHECK(message.bytes == sizeof(double) * 2 * 10 * 6);
}

TEST_CASE("a two-dimensional transform and its inverse take two transposes, and no rank holds a whole array") {
  const Recording model({random_array(DType::float64, {64, 64}, 1)}, [](const Leaves& in) {
    const Tensor modes = fft(rfft(in[0], 1), 0);
    return Leaves{irfft(ifft(modes * modes, 0), 64, 1)};
  });
  const ir::Plan plan = plan_of(model, {4, 1}, 2);
  CHECK(exchanges_of(plan).size() == 2);
  for (const ir::Buffer& buffer : plan.buffers) CHECK(buffer.type.size() <= 64 * 64 / 4);
}

}  // namespace
}  // namespace wholestep::testing
