#pragma once

#include <cstdint>

#include "frontends/cli/simulation.h"

namespace wholestep::cli {

struct Snapshot {
  std::int64_t step = 0;
  Tensors state;
};

/// The solution has blown up. The message names the step and the field.
class NotFinite : public Error {
 public:
  using Error::Error;
};

/// Takes steps in chunks that are long enough to hide the cost of a call, and short enough for Ctrl-C to feel prompt.
/// How a run is cut into chunks has no effect on its results. All that steps or observes is collective.
class Stepper {
 public:
  Stepper(const Model& model, const Simulation& simulation) : model_(model), simulation_(simulation) {}

  /// Takes one chunk, of at least one step and ending no later than `limit`. It ends before a step whose solve fails,
  /// unless that is the first. Throws NotFinite, or a SolveError that counts steps from the start of the run.
  [[nodiscard]] Snapshot advance(const Snapshot& from, std::int64_t limit);

  /// Throws likewise: squares and sums overflow some steps before the state itself does.
  [[nodiscard]] Observation observe(const Snapshot& snapshot) const;
  /// Whether `observe` would succeed.
  [[nodiscard]] bool is_sound(const Snapshot& snapshot) const;

  [[nodiscard]] std::int64_t steps_taken() const { return steps_taken_; }
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  [[nodiscard]] Snapshot after(const Snapshot& from, std::int64_t steps) const;
  [[nodiscard]] Snapshot while_solves_converge(const Snapshot& from, std::int64_t steps) const;
  [[noreturn]] void locate_failure(Snapshot good, Snapshot bad) const;

  const Model& model_;
  const Simulation& simulation_;
  std::int64_t chunk_ = 1;
  std::int64_t steps_taken_ = 0;
  double seconds_ = 0;
};

}  // namespace wholestep::cli
