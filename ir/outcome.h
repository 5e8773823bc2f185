#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <wholestep/error.h>
#include <wholestep/interrupt.h>

// How a solve or a check that has failed comes to be an error, in the interpreter and in compiled code alike.

namespace wholestep::ir {

enum class Attempt : std::uint8_t {
  solve,
  adjoint_solve,
  integration,
  interpolation,
  indexing,
  requirement,
  narrowing,
  newton
};

/// An outcome is four float64s: two of which the first must not exceed the second, a detail, and the Attempt.
/// - For a solve they are its residual, its tolerance and its iterations. For Newton's method the second is the
/// residual.
/// - For an integration the second is the time that it reached, and the detail its steps.
/// - For an interpolation they are the end of the step, and the time that was asked for.
/// - For indexing they are the extent of the axis, and the index that is furthest out.
/// - For a requirement the detail is its number, and for narrowing the integer that is to become an int32.
inline constexpr std::int64_t outcome_size = 4;

/// Throws for the first outcome that is a failure: a SolveError for what did not converge or arrive, and otherwise a
/// ModelError. `step` is that of the outermost loop, counted from 0, if the caller knows it.
void expect_convergence(std::span<const double> outcomes, std::optional<std::int64_t> step = {});

[[nodiscard]] std::string out_of_range(std::int64_t index, std::int64_t extent);
[[nodiscard]] std::string too_large_for_int32(std::int64_t value);

/// Runs one step of a loop, counted from 0. The outermost loop is the last to put its step in a SolveError.
template <class Body>
void as_step(std::int64_t step, const Body& body) {
  InterruptCheck::poll();
  try {
    body();
  } catch (const SolveError& error) {
    throw error.in_step(step + 1);
  }
}

}  // namespace wholestep::ir
