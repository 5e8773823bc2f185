#include <doctest/doctest.h>

#include "passes/pipeline.h"
#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

using ir::Plan;

/// Plans a model, and checks that the compiled form agrees with the interpreter.
Plan plan_of(const Shape& shape, const detail::Body& body, bool fuse = true) {
  const Recording model({random_array(DType::float64, shape, 1), random_array(DType::float64, shape, 2)}, body);
  const std::vector<Array> expected = model.interpreted();
  const std::vector<Array> actual = model.compiled({.fuse = fuse});
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(relative_error(actual[i], expected[i]) < 1e-13);
  return passes::make_plan(model.graph, {.fuse = fuse});
}

const ir::Block& loop_body(const Plan& plan) {
  return std::ranges::find(plan.body, ir::Step::Kind::repeat, &ir::Step::kind)->blocks[0];
}

int copies_in(const Plan& plan, const ir::Block& block) {
  return static_cast<int>(
      std::ranges::count_if(block, [&](const ir::Step& step) { return plan.groups[step.operand].is_copy(); }));
}

TEST_CASE("elementwise work and shifts with several results make one kernel") {
  const auto model = [](const Leaves& in) {
    const Tensor shared = exp(roll(in[0], 1, 0) - shift(in[0], 1, 1));
    return Leaves{shared * in[1], shared + 1};
  };
  const Plan fused = plan_of({10, 12}, model);
  CHECK(fused.body.size() == 1);
  CHECK(fused.arena_bytes == 0);
  CHECK(plan_of({10, 12}, model, false).body.size() == 6);
}

TEST_CASE("a value that is read at several offsets is computed once") {
  const Plan plan =
      plan_of({64}, [](const Leaves& in) { return Leaves{roll(exp(in[0]), 1, 0) + roll(exp(in[0]), -1, 0)}; });
  CHECK(plan.body.size() == 2);
}

TEST_CASE("sums of an outer product share a kernel and never store it") {
  const Plan plan = plan_of({300}, [](const Leaves& in) {
    const Tensor phase = expand_dims(in[0], 1) * in[1];
    return Leaves{sum(cos(phase), 1, true), sum(sin(phase), 1, true)};
  });
  CHECK(plan.body.size() == 1);
  CHECK(plan.arena_bytes == 0);
}

TEST_CASE("transforms along one axis share a kernel with the work between them") {
  const Plan plan = plan_of({8, 24}, [](const Leaves& in) {
    return Leaves{tanh(irfft(rfft(in[0] * in[1]) * rfft(roll(in[1], 2, 1)), 24)) + in[0]};
  });
  CHECK(plan.body.size() == 1);
  CHECK(plan.arena_bytes == 0);
}

TEST_CASE("a stencil across rows stays out of the kernel that transforms them, where it would need gathers") {
  const auto smoothed = [](int axis) {
    return [axis](const Leaves& in) {
      return Leaves{irfft(rfft(exp(roll(in[0], 1, axis) - roll(in[0], -1, axis)) * in[1]), 24)};
    };
  };
  CHECK(plan_of({8, 24}, smoothed(0)).body.size() == 2);
  CHECK(plan_of({8, 24}, smoothed(1)).body.size() == 1);
}

TEST_CASE("a pseudo-spectral RK4 step is nine kernels, in place, with blocked buffers") {
  const SpectralGrid grid({24, 24}, {6.0, 6.0});
  const Plan plan = plan_of({24, 24}, [&](const Leaves& in) {
    const auto burgers = [&](const Tensor& u) {
      return 0.1 * grid.laplacian(u) - grid.to_spectral(grid.to_real(u) * grid.to_real(grid.ddx(u)));
    };
    return Leaves{scan(2, grid.to_spectral(in[0]), [&](const Tensor& u) { return rk4(burgers, u, 0.01); })};
  });
  CHECK(loop_body(plan).size() == 9);
  for (const ir::Step& step : loop_body(plan)) {
    for (const int output : plan.groups[step.operand].outputs) {
      CHECK(plan.buffers[output].type.shape != grid.shape());
      CHECK(plan.buffers[output].layout.block == 4);
    }
  }
}

TEST_CASE("state is updated in place unless its neighbours are still needed") {
  const auto looping = [](auto step) { return [step](const Leaves& in) { return scan(3, in, step); }; };
  const Plan pointwise = plan_of({40}, looping([](const Leaves& s) { return Leaves{s[0] + s[1], s[0] - s[1]}; }));
  CHECK(copies_in(pointwise, loop_body(pointwise)) == 0);
  const Plan stencil =
      plan_of({40}, looping([](const Leaves& s) { return Leaves{roll(s[0], 1, 0) + s[1], s[1] * 2}; }));
  CHECK(copies_in(stencil, loop_body(stencil)) == 1);
  const Plan swap = plan_of({40}, looping([](const Leaves& s) { return Leaves{s[1], s[0]}; }));
  CHECK(copies_in(swap, loop_body(swap)) == 3);
}

TEST_CASE("stacked outputs are written into their stack, which is never copied in the loop") {
  const Plan plan = plan_of({16}, [](const Leaves& in) {
    return Leaves{scan(50, in[0], [](const Tensor& x) { return std::pair{sin(x), x}; }).second};
  });
  for (const ir::Step& step : loop_body(plan)) CHECK(ir::element_count(plan.groups[step.operand].shape) <= 16);
}

TEST_CASE("the arena reuses what a chain of stencils has finished with") {
  const Plan plan = plan_of({1024}, [](const Leaves& in) {
    Tensor x = in[0];
    for (int i = 0; i < 20; ++i) x = 0.5 * (roll(x, 1, 0) + roll(x, -1, 0));
    return Leaves{x};
  });
  CHECK(plan.arena_bytes == 2 * (8192 + ir::buffer_alignment));
}

}  // namespace
}  // namespace wholestep::testing
