#include "ir/outcome.h"

#include <fmt/core.h>

namespace wholestep {
namespace {

std::string describe(const SolveError::Status& status) {
  const std::string step = status.step ? fmt::format(" in step {}", *status.step) : "";
  const char* plural = status.iterations == 1 ? "" : "s";
  if (status.stalled_at) {
    return fmt::format("adaptive time stepping{} got no further than t = {:g}, in {} attempt{}", step,
                       *status.stalled_at, status.iterations, plural);
  }
  return fmt::format(
      "{} linear solve{} did not converge: its residual is {:.3g} after {} iteration{}, and the tolerance is {:.3g}",
      status.adjoint ? "an adjoint" : "a", step, status.residual, status.iterations, plural, status.tolerance);
}

}  // namespace

SolveError::SolveError(const Status& status) : Error(describe(status)), status_(status) {}

void ir::expect_convergence(std::span<const double> outcomes) {
  for (; !outcomes.empty(); outcomes = outcomes.subspan(outcome_size)) {
    if (outcomes[0] <= outcomes[1]) continue;
    const auto count = static_cast<std::int64_t>(outcomes[2]);
    const auto attempt = static_cast<Attempt>(outcomes[3]);
    if (attempt == Attempt::integration) throw SolveError({.iterations = count, .stalled_at = outcomes[1]});
    throw SolveError({outcomes[0], outcomes[1], count, attempt == Attempt::adjoint_solve});
  }
}

}  // namespace wholestep
