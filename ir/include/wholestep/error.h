#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>

namespace wholestep {

/// The base of everything that wholestep throws. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A deck, file, option or size that cannot be used. It is raised before any work is done with that input.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A GPU that cannot take a program: it is busy or has too little memory, or a library for it is missing.
class DeviceError : public InputError {
 public:
  using InputError::InputError;
};

/// Memory for an array or a program that the system refused.
class MemoryError : public Error {
 public:
  explicit MemoryError(std::uint64_t bytes);
};

/// A mistake in a model, such as shapes that do not match. The message starts with the model's file and line.
class ModelError : public Error {
 public:
  using Error::Error;
};

/// A condition that was given to `require` has proved false.
class RequirementError : public ModelError {
 public:
  explicit RequirementError(std::int64_t number);
  [[nodiscard]] std::int64_t number() const { return number_; }

 private:
  std::int64_t number_;
};

/// An iterative solve that ended short of its tolerance, or an adaptive integration short of its end.
class SolveError : public Error {
 public:
  struct Status {
    /// Relative to the right-hand side.
    double residual = 0;
    double tolerance = 0;
    std::int64_t iterations = 0;
    /// Whether it was the transposed solve of reverse mode.
    bool adjoint = false;
    /// Which step of the outermost scan it was in, counted from 1.
    std::optional<std::int64_t> step;
    /// Only for an integration: the time that it reached. `iterations` then counts the steps that it tried.
    std::optional<double> stalled_at;
    /// Whether it was the search for a steady state. `residual` is then the largest rate.
    bool of_newton = false;
  };

  explicit SolveError(const Status& status);
  [[nodiscard]] const Status& status() const { return status_; }
  /// The same error, as having come in another step.
  [[nodiscard]] SolveError in_step(std::int64_t step) const {
    Status placed = status_;
    placed.step = step;
    return SolveError(placed);
  }

 private:
  Status status_;
};

}  // namespace wholestep

namespace ws = wholestep;
