#include <doctest/doctest.h>
#include <wholestep/stencil.h>

#include <random>

#include "passes/pipeline.h"
#include "tests/codegen/random_model.h"

namespace wholestep::testing {
namespace {

std::vector<ir::Group> wavefronts_of(const Recording& model, const ir::Machine& machine = {}) {
  std::vector<ir::Group> groups = passes::make_plan(model.graph, {machine}).groups;
  std::erase_if(groups, [](const ir::Group& group) { return group.kind != ir::Group::Kind::wavefront; });
  return groups;
}

TEST_CASE("tiled stencils give the bits of untiled ones, for any number of threads") {
  int tiled = 0;
  for (int seed = 0; seed < seed_count(30); ++seed) {
    CAPTURE(seed);
    const Recording model = random_stencils(seed);
    codegen::llvm::Target target = some_target(seed);
    const std::vector<Array> untiled = model.compiled({.threads = 1}, target);
    const std::vector<Array> expected = model.interpreted();
    for (std::size_t i = 0; i < expected.size(); ++i) CHECK(relative_error(untiled[i], expected[i]) < 1e-10);
    target.machine.least_tiled_bytes = 0;
    tiled += wavefronts_of(model, target.machine).empty() ? 0 : 1;
    for (const int threads : {1, 2, 7}) CHECK((model.compiled({.threads = threads}, target) == untiled));
  }
  CHECK(2 * tiled > seed_count(30));
}

/// Steps of a cheap stencil, as many as a constant or an argument says, with the gradient.
Recording random_rollout(int seed) {
  std::mt19937_64 bits(seed);
  const auto below = [&](int limit) { return static_cast<int>(bits() % limit); };
  const Shape shape{160 + 16 * below(3), 3 + below(40)};
  const auto moved = [&, wraps = below(2) == 0](const Tensor& f) {
    const int axis = below(2);
    return wraps ? roll(f, 2 * below(2) - 1, axis) : shift(f, 2 * below(2) - 1, axis);
  };
  const auto step = [&, leaps = below(2) == 0](const Leaves& now) {
    const Tensor next = 0.3 * (moved(now[0]) + moved(now[0])) - 0.2 * now[0] * now[1];
    return Leaves{next, leaps ? now[0] : now[1] + 0.1 * moved(next)};
  };
  const int steps = 4 + below(9);
  return {{random_array(DType::float64, shape, seed), Tensor(Array::scalar(std::int64_t{steps}))},
          [&](const Leaves& in) {
            const auto last = [&](const Tensor& x) {
              return scan(seed % 3 == 0 ? in[1] : steps, Leaves{x, 0.5 * x}, step)[0];
            };
            return Leaves{last(in[0]), grad([&](const Tensor& x) { return sum(square(last(2 * x))); })(in[0])};
          }};
}

TEST_CASE("steps that are tiled together give the bits of single ones, for any number of threads") {
  int unrolled = 0;
  for (int seed = 0; seed < seed_count(8); ++seed) {
    CAPTURE(seed);
    const Recording model = random_rollout(seed);
    codegen::llvm::Target target = some_target(seed);
    const std::vector<Array> single = model.compiled({.threads = 1}, target);
    const std::vector<Array> expected = model.interpreted();
    for (std::size_t i = 0; i < expected.size(); ++i) CHECK(relative_error(single[i], expected[i]) < 1e-12);
    target.machine.least_tiled_bytes = 0;
    const auto is_deep = [](const ir::Group& group) { return group.stages.size() > 3; };
    unrolled += std::ranges::any_of(wavefronts_of(model, target.machine), is_deep) ? 1 : 0;
    for (const int threads : {1, 3}) CHECK((model.compiled({.threads = threads}, target) == single));
  }
  CHECK(2 * unrolled > seed_count(8));
}

TEST_CASE("a leapfrog of a deep stencil keeps two staggered arrays, copies neither, and is right at every wall") {
  const auto step = [](const Leaves& now) {
    Tensor next = 2 * now[0] - now[1];
    for (int axis = 0; axis < 3; ++axis) {
      for (int k = 1; k <= 4; ++k) next = next + k * (shift(now[0], k, axis) - shift(now[0], -k, axis));
    }
    return Leaves{next, now[0]};
  };
  const Tensor x = floor(8 * Tensor(random_array(DType::float64, {18, 32, 16}, 1)));
  const Recording model({x}, [&](const Leaves& in) { return scan(3, Leaves{in[0], -in[0]}, step); });
  CHECK((model.compiled({.threads = 3}, some_target(3)) == model.interpreted()));

  const ir::Plan plan = passes::make_plan(model.graph, {});
  const ir::Block& body = std::ranges::find(plan.body, ir::Step::Kind::repeat, &ir::Step::kind)->blocks[0];
  REQUIRE(std::ranges::count(body, ir::Step::Kind::launch, &ir::Step::kind) == 1);
  const ir::Group& stencil = plan.groups[body[0].operand];
  CHECK(std::ranges::count(stencil.inputs, stencil.outputs[0]) == 1);
  CHECK(plan.buffers[stencil.outputs[0]].layout.staggered);
}

TEST_CASE("a stencil over planes larger than the cache is right where its blocks meet") {
  const auto ramp = [](const Tensor& f) {
    return shift(f, 2, 0) + shift(f, -2, 0) + 2 * shift(f, 1, 1) - roll(f, 1, 0);
  };
  const Tensor x = floor(8 * Tensor(random_array(DType::float64, {5, 75, 300}, 1)));
  const Recording model({x}, [&](const Leaves& in) { return Leaves{ramp(in[0])}; });
  CHECK((model.compiled({.threads = 3}, some_target(3)) == model.interpreted()));
}

TEST_CASE("the four stages of a large RK4 step are one wavefront that keeps a few rows of each") {
  const auto step_on = [](const Shape& shape) {
    const GridAxis x{0, 1.0, {Boundary::Kind::dirichlet}, {Boundary::Kind::dirichlet}};
    const auto rate = [&](const Tensor& f) { return centred_difference(f, x) * centred_difference(f, {1}); };
    return Recording({Array(DType::float64, shape)}, [&](const Leaves& in) { return Leaves{rk4(rate, in[0], 0.1)}; });
  };
  const std::vector<ir::Group> large = wavefronts_of(step_on({256, 512}));
  REQUIRE(large.size() == 1);
  CHECK(large[0].inputs.size() == 1);
  for (const ir::Stage& stage : large[0].stages) {
    for (const std::int64_t rows : stage.schedule.kept) CHECK(rows <= 7);
  }
  CHECK(wavefronts_of(step_on({64, 64})).empty());
}

TEST_CASE("a map hands on the fewest arrays that its neighbours need") {
  const Recording model({floor(8 * Tensor(random_array(DType::float64, {9, 20}, 1)))}, [](const Leaves& in) {
    Leaves f{abs(in[0])};
    for (int i = 1; i < 6; ++i) f.push_back(maximum(f.back() * in[0], i) % 7);
    const Tensor east = f[0] * f[1] + f[2] * f[3] + f[4] * f[5];
    const Tensor south = f[0] * f[5] + f[1] * f[4] + f[2] - f[3];
    return Leaves{roll(east, 1, 1) + shift(south, 1, 0)};
  });
  CHECK(passes::make_plan(model.graph, {}).groups[0].outputs.size() == 2);
  CHECK((model.compiled({.threads = 1}, some_target(1)) == model.interpreted()));
}

TEST_CASE("a vector that wraps around a row is not gathered") {
  const auto program = compile([](const Tensor& f) { return roll(f, 1, 1) + roll(f, -2, 1) * shift(f, 1, 1); });
  for (const int length : {6, 8, 19, 32})
    CHECK(!mentions(program.dump("llvm", Array(DType::float64, {40, length})), "gather"));

  const auto lookup = compile([](const Tensor& f, const Tensor& i) { return take(f, i, 0, Indices::clip); });
  CHECK(mentions(lookup.dump("llvm", zeros({40}), arange(32)), "gather"));
}

}  // namespace

}  // namespace wholestep::testing
