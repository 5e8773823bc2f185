#include "ir/outcome.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace wholestep {
namespace {

std::string describe(const SolveError::Status& status) {
  const std::string step = status.step ? fmt::format(" in step {}", *status.step) : "";
  const char* plural = status.iterations == 1 ? "" : "s";
  if (status.stalled_at) {
    return fmt::format("adaptive time stepping{} got no further than t = {:g}, in {} attempt{}", step,
                       *status.stalled_at, status.iterations, plural);
  }
  if (status.of_newton) {
    return fmt::format("Newton's method{} found no steady state: after {} iteration{} the largest rate is {:.3g}", step,
                       status.iterations, plural, status.residual);
  }
  return fmt::format(
      "{} linear solve{} did not converge: its residual is {:.3g} after {} iteration{}, and the tolerance is {:.3g}",
      status.adjoint ? "an adjoint" : "a", step, status.residual, status.iterations, plural, status.tolerance);
}

}  // namespace

SolveError::SolveError(const Status& status) : Error(describe(status)), status_(status) {}

RequirementError::RequirementError(std::int64_t number)
    : ModelError(fmt::format("requirement {} of the model is not met", number)), number_(number) {}

std::string ir::out_of_range(std::int64_t index, std::int64_t extent) {
  return fmt::format("index {} is out of range for an axis of {} entries; Indices::clip would take the nearest", index,
                     extent);
}

std::string ir::too_large_for_int32(std::int64_t value) {
  return fmt::format("{} does not fit the int32 that it meets; convert that to int64", value);
}

void ir::expect_convergence(std::span<const double> outcomes, std::optional<std::int64_t> step) {
  for (; !outcomes.empty(); outcomes = outcomes.subspan(outcome_size)) {
    if (outcomes[0] <= outcomes[1]) continue;
    const auto attempt = static_cast<Attempt>(outcomes[3]);
    if (attempt == Attempt::interpolation) {
      throw ModelError(
          fmt::format("state_at: the time {:g} is outside the last step, which ends at {:g}; advance to it first",
                      outcomes[2], outcomes[1]));
    }
    // An index may be so large that it rounds to a number that no int64 holds.
    const auto count = static_cast<std::int64_t>(std::min(outcomes[2], std::nextafter(0x1p63, 0)));
    if (attempt == Attempt::indexing) throw ModelError(out_of_range(count, static_cast<std::int64_t>(outcomes[1])));
    if (attempt == Attempt::narrowing) throw ModelError(too_large_for_int32(count));
    if (attempt == Attempt::requirement) throw RequirementError(count);
    SolveError::Status status{outcomes[0], outcomes[1], count, attempt == Attempt::adjoint_solve};
    if (attempt == Attempt::integration) status = {.iterations = count, .stalled_at = outcomes[1]};
    if (attempt == Attempt::newton) status = {.residual = outcomes[1], .iterations = count, .of_newton = true};
    if (step) status.step = *step + 1;
    throw SolveError(status);
  }
}

}  // namespace wholestep
