#include "frontends/workflows/run/stepper.h"

#include <doctest/doctest.h>
#include <wholestep/solve.h>

namespace wholestep::workflows {
namespace {

constexpr std::int64_t failing_step = 700;

/// Counts its steps. Its solve has one iteration, which is enough for as long as the matrix is the identity.
Model counter() {
  const auto count = [](const NamedTensors& at, const Tensor& /*dt*/) -> NamedTensors {
    const Tensor next = at["count"] + 1;
    const Tensor diagonal = where(next > failing_step - 0.5, 1 + arange(3, DType::float64), 1);
    return {{"count", linear_solve([&](const Tensor& x) { return diagonal * x; }, next, {.max_iterations = 1}).x}};
  };
  const auto equations = [=](const RunConstants&) { return Equations{.exact_step = count}; };
  return {{.domain = {{{"x", 3}}}, .fields = {{"count"}}, .equations = equations}, exact_steps()};
}

TEST_CASE("a solve that fails within a chunk names its step in the run, and the steps before it are kept") {
  const Setup setup{.model = counter(),
                    .dt = 1,
                    .steps = 2 * failing_step,
                    .evolution = Evolution(counter().system, counter().integrator)};
  const Simulation simulation(setup, {});
  Stepper stepper(setup, simulation);
  Snapshot now{0, {zeros({3})}};
  SolveError::Status status;
  try {
    while (now.step < 2 * failing_step) now = stepper.advance(now, [&](std::int64_t) { return 2 * failing_step; });
  } catch (const SolveError& error) {
    status = error.status();
  }
  CHECK(status.step.value_or(0) == failing_step);
  CHECK(status.iterations == 1);
  CHECK(now.step == failing_step - 1);
  CHECK(mean(now.state[0]).item() == doctest::Approx(failing_step - 1));
}

}  // namespace
}  // namespace wholestep::workflows
