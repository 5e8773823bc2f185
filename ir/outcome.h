#pragma once

#include <cstdint>
#include <span>

#include <wholestep/error.h>

// How a solve that has failed comes to be an error, in the interpreter and in compiled code alike.

namespace wholestep::ir {

enum class Attempt : std::uint8_t { solve, adjoint_solve, integration };

/// An outcome is four float64s: two of which the first must not exceed the second, a count, and the Attempt. For a
/// solve they are its residual, tolerance and iterations; for an integration its end, the time it reached, and its
/// steps.
inline constexpr std::int64_t outcome_size = 4;

/// Throws a SolveError for the first outcome that is a failure.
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
