#include <doctest/doctest.h>

#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

constexpr std::int64_t cells = 256;
constexpr std::int64_t state_bytes = 8 * cells;

Tensor step(const Tensor& x) { return x + 0.01 * (roll(x, 1, 0) * x - x * x * x); }
Tensor loss(const Tensor& x, const Tensor& steps) { return sum(square(scan(steps, x, step))); }

struct Outcome {
  Array value;
  Array gradient;
  Reversal reversal;
};

Outcome differentiate(std::int64_t steps, std::int64_t budget) {
  const auto program = compile(value_and_grad(loss), {.checkpoint_bytes = budget});
  const auto [value, gradient] = program(random_array(DType::float64, {cells}, 1), steps);
  return {value.array(), gradient.array(), program.report().reversals.at(0)};
}

TEST_CASE("any number of steps is reversed within the memory for ten states (G6)") {
  for (const std::int64_t steps : {0, 1, 7, 1000, 1001}) {
    CAPTURE(steps);
    const Outcome tight = differentiate(steps, 10 * state_bytes);
    CHECK(tight.reversal.checkpoint_bytes == state_bytes);
    CHECK(tight.reversal.last.steps == steps);
    CHECK(tight.reversal.last.bytes <= 10 * state_bytes);
    CHECK(tight.reversal.last.bytes == tight.reversal.plan(steps).bytes);
    CHECK(tight.reversal.last.repeated_steps <= 5 * steps);

    const Tensor x = random_array(DType::float64, {cells}, 1);
    const Tensor v = random_array(DType::float64, {cells}, 2);
    const Tensor slope =
        compile([&](const Tensor& n) { return jvp([&](const Tensor& y) { return loss(y, n); }, x, v).second; })(steps);
    CHECK(relative_error(sum(tight.gradient * v), slope) < 1e-12);
  }
}

TEST_CASE("every budget gives the same bits (G7)") {
  const Outcome stored = differentiate(200, 0);
  CHECK(stored.reversal.last.repeated_steps == 0);
  for (const std::int64_t states : {3, 4, 11, 12, 40, 150, 200, 201}) {
    CAPTURE(states);
    const Outcome tight = differentiate(200, states * state_bytes);
    CHECK((tight.reversal.last.repeated_steps > 0) == (states <= 200));
    CHECK((tight.value == stored.value));
    CHECK((tight.gradient == stored.gradient));
  }
}

TEST_CASE("a budget that is too small is refused before the run, with the least that would do") {
  const auto program = compile(grad(loss), {.checkpoint_bytes = 3 * state_bytes - 1});
  CHECK_THROWS_WITH_AS(program.prepare(zeros({cells}), 10), doctest::Contains("the least that would do is 6144"),
                       InputError);
  CHECK_THROWS_AS(compile(grad(loss), {.checkpoint_bytes = -1}).prepare(zeros({cells}), 10), InputError);
}

TEST_CASE("loops share the budget") {
  const auto twice = [](const Tensor& x) { return loss(sin(scan(300, x, step)), 500); };
  const auto program = compile(grad(twice), {.checkpoint_bytes = 30 * state_bytes});
  const Tensor x = random_array(DType::float64, {cells}, 1);
  CHECK((program(x).array() == compile(grad(twice))(x).array()));
  const std::vector<Reversal> loops = program.report().reversals;
  REQUIRE(loops.size() == 2);
  CHECK(loops[0].last.bytes + loops[1].last.bytes <= 30 * state_bytes);
}

TEST_CASE("a value and its gradient take each step once forward, and once back") {
  const auto program =
      compile(value_and_grad([](const Tensor& x) { return loss(sin(scan(1000, x, step)), 1000); }), {.profile = true});
  (void)program(zeros({cells}));
  std::int64_t launches = 0;
  for (const Report::Kernel& kernel : program.report().kernels) launches += kernel.launches;
  CHECK(launches / 2000 == 2);
}

TEST_CASE("a linear loop needs no tape") {
  const auto diffuse = [](const Tensor& x) { return 0.5 * (x + roll(x, 1, 0)); };
  const auto program =
      compile(grad([&](const Tensor& x) { return sum(square(scan(100, x, diffuse))); }), {.checkpoint_bytes = 1});
  const auto adjoint = [](const Tensor& x) { return 0.5 * (x + roll(x, -1, 0)); };
  const Tensor x = random_array(DType::float64, {cells}, 1);
  CHECK(relative_error(program(x), scan(100, 2 * scan(100, x, diffuse), adjoint)) < 1e-14);
}

TEST_CASE("no step touches the whole of a stacked output or of a table") {
  constexpr std::int64_t steps = 500;
  const auto f = [](const Tensor& table) {
    const auto forced = [&](const Tensor& x, const Tensor& i) {
      return std::pair{step(x) + sum(dynamic_slice(table, 0, i, 1), 0), x};
    };
    return sum(square(scan(steps, zeros({cells}), forced).second));
  };
  const auto program = compile(grad(f), {.profile = true});
  (void)program(zeros({steps, cells}));
  std::int64_t bytes = 0;
  for (const Report::Kernel& kernel : program.report().kernels) bytes += kernel.launches * kernel.bytes;
  CHECK(bytes > steps * state_bytes);
  CHECK(bytes < 50 * steps * state_bytes);
  CHECK(program.report().reversals.at(0).step_bytes < 2 * state_bytes);
}

TEST_CASE("the tape of a spectral step holds its four stage states, unless the step is a checkpoint") {
  const SpectralGrid grid({64, 64}, {6.0, 6.0});
  const auto burgers = [&](const Tensor& u) {
    const Tensor advection = grid.to_real(grid.ddy(u)) * grid.to_real(grid.ddx(u)) + square(grid.to_real(u));
    return grid.laplacian(u) - grid.to_spectral(advection);
  };
  const auto rk4_step = [&](const Tensor& u) { return rk4(burgers, u, 1e-3); };
  const auto states_per_step = [&](const auto& each) {
    const auto program =
        compile(grad([&](const Tensor& u) { return sum(grid.to_real(scan(5, grid.to_spectral(u), each))); }));
    program.prepare(zeros({64, 64}));
    const Reversal loop = program.report().reversals.at(0);
    return static_cast<double>(loop.step_bytes) / static_cast<double>(loop.checkpoint_bytes);
  };
  CHECK(states_per_step(rk4_step) == 4);
  CHECK(states_per_step(checkpoint(rk4_step)) == 1);
}

TEST_CASE("a checkpoint keeps less memory in straight-line code") {
  const auto arena = [](const auto& block) {
    const auto chain = [&](Tensor x) {
      for (int i = 0; i < 8; ++i) x = block(x);
      return sum(x * x);
    };
    const auto program = compile(grad(chain));
    program.prepare(zeros({cells}));
    return program.report().arena_bytes;
  };
  const auto block = [](Tensor x) {
    for (int i = 0; i < 8; ++i) x = step(x);
    return x;
  };
  CHECK(2 * arena(checkpoint(block)) < arena(block));
}

TEST_CASE("a sum over all pairs has no temporary of their number, in either direction (C5)") {
  constexpr std::int64_t n = 4000;
  const Tensor g = random_array(DType::float64, {n, 3}, 1);
  const Tensor r = random_array(DType::float64, {n, 3}, 2);
  const auto factors = [](const Tensor& vectors, const Tensor& atoms) {
    return sum(exp(std::complex(0.0, 1.0) * sum(expand_dims(vectors, 1) * atoms, 2)), 1);
  };
  const auto intensity = [&](const Tensor& atoms) { return mean(square(abs(factors(g, atoms)))); };
  const auto reverse = compile(value_and_grad(intensity));
  const auto forward = compile([&](const Tensor& atoms) { return jvp(intensity, atoms, g).second; });
  CHECK(relative_error(sum(reverse(r).second * g), forward(r)) < 1e-11);
  CHECK(reverse.report().arena_bytes < n * n / 4);
  CHECK(forward.report().arena_bytes < n * n / 4);
}

}  // namespace
}  // namespace wholestep::testing
