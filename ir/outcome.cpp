#include "ir/outcome.h"

#include <fmt/core.h>

namespace wholestep {

SolveError::SolveError(const Status& status)
    : Error(fmt::format("{} linear solve{} did not converge: its residual is {:.3g} after {} iteration{}, and the "
                        "tolerance is {:.3g}",
                        status.adjoint ? "an adjoint" : "a",
                        status.step ? fmt::format(" in step {}", *status.step) : "", status.residual, status.iterations,
                        status.iterations == 1 ? "" : "s", status.tolerance)),
      status_(status) {}

void ir::expect_convergence(std::span<const double> outcomes) {
  for (; !outcomes.empty(); outcomes = outcomes.subspan(outcome_size)) {
    if (outcomes[0] <= outcomes[1]) continue;
    throw SolveError({outcomes[0], outcomes[1], static_cast<std::int64_t>(outcomes[2]), outcomes[3] != 0});
  }
}

}  // namespace wholestep
