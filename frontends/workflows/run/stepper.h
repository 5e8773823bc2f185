#pragma once

#include <cstdint>
#include <functional>
#include <future>

#include "frontends/workflows/run/stability.h"

namespace wholestep::workflows {

/// The solution is not finite, or is on its way there by an instability of the method. The message names the step and
/// the field.
class BlowUp : public Error {
 public:
  BlowUp(const std::string& message, std::int64_t step) : Error(message), step_(step) {}
  [[nodiscard]] std::int64_t step() const { return step_; }

 private:
  std::int64_t step_;
};

/// Takes steps in chunks that are long enough to hide the cost of a call, and short enough for Ctrl-C to feel prompt.
/// How a run is cut into chunks has no effect on its results. All that steps or observes is collective.
///
/// A GPU starts on the next chunk at once, while the host fetches, checks and writes the results of the last.
class Stepper {
 public:
  Stepper(const Setup& setup, const Simulation& simulation)
      : setup_(setup), simulation_(simulation), watch_(simulation) {}

  /// The last step that a chunk may reach from a given one.
  using Limit = std::function<std::int64_t(std::int64_t)>;

  /// Takes one chunk, of at least one step, from where the last ended. It ends before a step whose solve fails, unless
  /// that is the first. Throws a BlowUp, or a SolveError that counts steps from the start of the run.
  [[nodiscard]] Snapshot advance(const Snapshot& from, const Limit& limit);

  /// Throws likewise: an instability shows, and squares and sums overflow, some steps before the state itself does.
  /// The first call is for the start, and any other for the end of the latest chunk.
  [[nodiscard]] Observation observe(const Snapshot& snapshot);
  /// Whether `observe` would succeed.
  [[nodiscard]] bool is_sound(const Snapshot& snapshot);

  [[nodiscard]] std::int64_t steps_taken() const { return steps_taken_; }
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  struct Chunk {
    Snapshot end;
    double seconds = 0;
  };

  [[nodiscard]] std::int64_t steps_from(std::int64_t step, const Limit& limit) const;
  [[nodiscard]] Chunk take_chunk(const Snapshot& from, std::int64_t steps) const;
  [[nodiscard]] Snapshot after(const Snapshot& from, std::int64_t steps) const;
  [[nodiscard]] Snapshot while_solves_converge(const Snapshot& from, std::int64_t steps) const;
  [[noreturn]] void locate_failure(Snapshot good, Snapshot bad) const;

  const Setup& setup_;
  const Simulation& simulation_;
  InstabilityWatch watch_;
  Snapshot chunk_start_;
  std::int64_t chunk_ = 1;
  std::int64_t steps_taken_ = 0;
  double seconds_ = 0;
  std::future<Chunk> ahead_;
};

}  // namespace wholestep::workflows
