#pragma once

#include <vector>

#include "frontends/bloch/refinement/minimiser.h"

namespace wholestep::bloch {

struct Trajectory {
  Iterate iterate;
  /// As the latest search left them, and the misfit then. There is none before the first search after preprocessing.
  std::vector<Alignment> alignments;
  std::optional<double> misfit_when_aligned;
  /// What is left out, once the data have been screened.
  std::optional<std::vector<Outlier>> left_out;
  /// Of each iterate that has been assessed.
  std::vector<double> losses;
  std::vector<double> held_out_losses;
  int best_step = 0;
  std::vector<double> best_x;

  /// Adds the loss of the iterate, and keeps it if it is the best, by the held-out loss where there is one.
  void record(const Loss& loss, bool keep_anyway);
};

/// Between a step and the assessment that follows it.
[[nodiscard]] RefinementState to_state(const Trajectory& trajectory);
/// Each of these throws an InputError if the state is not that of a refinement with such a start.
[[nodiscard]] Trajectory from_state(const RefinementState& state, const Trajectory& start);
void require_same_form(const Trajectory& resumed, const Iterate& start);

}  // namespace wholestep::bloch
