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

/// A chain of stencils, each of which reads some of the earlier ones, taken twice by a loop.
Recording random_stencils(std::uint64_t seed) {
  std::mt19937_64 bits(seed);
  const auto below = [&](int limit) { return static_cast<int>(bits() % limit); };
  Shape shape{48 + 4 * below(4) + below(2), 3 + below(9), 3 + below(18)};
  shape.resize(2 + below(2));
  const bool periodic = below(3) == 0;
  const auto stencil = [&](const Tensor& f) {
    const int axis = below(2) == 0 ? 0 : below(f.ndim());
    const auto wall = [&] { return Boundary{static_cast<Boundary::Kind>(1 + below(4)), 0.3}; };
    const GridAxis along =
        periodic || (axis > 0 && below(2) == 0) ? GridAxis{axis} : GridAxis{axis, 1.0, wall(), wall()};
    const int kind = below(4);
    if (kind == 0) return centred_difference(f, along);
    if (kind == 1) return f - shift(f, below(5) - 2, axis);
    const Tensor on_faces = face_mean(f, along);
    return flux_divergence(kind == 2 ? on_faces * on_faces : face_difference(f, along), along);
  };
  const auto step = [&](Leaves fields) {
    for (int count = 2 + below(4); count > 0; --count) {
      const Tensor change = stencil(fields.back());
      fields.push_back(sin(change + fields[below(static_cast<int>(fields.size()))]));
    }
    return Leaves{fields.back(), fields[0] + fields.end()[-2]};
  };
  return {{random_array(DType::float64, shape, seed), random_array(DType::float64, shape, seed + 1)},
          [&](const Leaves& in) { return scan(2, in, step); }};
}

TEST_CASE("tiled stencils give the bits of untiled ones, for any number of threads") {
  int tiled = 0;
  for (int seed = 0; seed < seed_count(30); ++seed) {
    CAPTURE(seed);
    const Recording model = random_stencils(seed);
    codegen::llvm::Target target = targets()[seed % targets().size()];
    const std::vector<Array> untiled = model.compiled({.threads = 1}, target);
    const std::vector<Array> expected = model.interpreted();
    for (std::size_t i = 0; i < expected.size(); ++i) CHECK(relative_error(untiled[i], expected[i]) < 1e-10);
    target.machine.least_tiled_bytes = 0;
    tiled += wavefronts_of(model, target.machine).empty() ? 0 : 1;
    for (const int threads : {1, 2, 7}) CHECK((model.compiled({.threads = threads}, target) == untiled));
  }
  CHECK(2 * tiled > seed_count(30));
}

TEST_CASE("the four stages of a large RK4 step are one sweep that keeps a few rows of each") {
  const auto step_on = [](const Shape& shape) {
    const GridAxis x{0, 1.0, {Boundary::Kind::dirichlet}, {Boundary::Kind::dirichlet}};
    const auto rate = [&](const Tensor& f) { return centred_difference(f, x) * centred_difference(f, {1}); };
    return Recording({Array(DType::float64, shape)}, [&](const Leaves& in) { return Leaves{rk4(rate, in[0], 0.1)}; });
  };
  const std::vector<ir::Group> large = wavefronts_of(step_on({256, 512}));
  REQUIRE(large.size() == 1);
  CHECK(large[0].inputs.size() == 1);
  for (const ir::Stage& stage : large[0].stages) CHECK(stage.schedule.kept <= 7);
  CHECK(wavefronts_of(step_on({64, 64})).empty());
}

TEST_CASE("a vector that wraps around a row is not gathered") {
  const auto program = compile([](const Tensor& f) { return roll(f, 1, 1) + roll(f, -2, 1) * shift(f, 1, 1); });
  for (const int length : {6, 8, 19, 32})
    CHECK(!mentions(program.dump("llvm", Array(DType::float64, {40, length})), "gather"));
}

}  // namespace
}  // namespace wholestep::testing
