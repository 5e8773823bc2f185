#include <doctest/doctest.h>
#include <wholestep/stencil.h>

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

TEST_CASE("the four stages of a large RK4 step are one wavefront that keeps a few rows of each") {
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

  const auto lookup = compile([](const Tensor& f, const Tensor& i) { return take(f, i, 0, Indices::clip); });
  CHECK(mentions(lookup.dump("llvm", zeros({40}), arange(32)), "gather"));
}

}  // namespace
}  // namespace wholestep::testing
