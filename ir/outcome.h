#pragma once

#include <cstdint>
#include <span>

#include <wholestep/error.h>

// How a solve that has failed comes to be an error, in the interpreter and in compiled code alike.

namespace wholestep::ir {

/// The outcome of a solve is four float64s: its residual, its tolerance, its iterations, and 1 if it is an adjoint.
inline constexpr std::int64_t outcome_size = 4;

/// Throws a SolveError for the first outcome whose residual is not within its tolerance.
void expect_convergence(std::span<const double> outcomes);

/// Runs one step of a loop, counted from 0. The outermost loop is the last to put its step in a SolveError.
template <class Body>
void as_step(std::int64_t step, const Body& body) {
  try {
    body();
  } catch (const SolveError& error) {
    SolveError::Status status = error.status();
    status.step = step + 1;
    throw SolveError(status);
  }
}

}  // namespace wholestep::ir
