#pragma once

#include <span>

#include "frontends/bloch/experiment.h"
#include "frontends/bloch/scores.h"

namespace wholestep::bloch {

/// Scores the starting model on these rotations, as preprocessing left them. It is an InputError if none of them can be
/// scored.
[[nodiscard]] Scores infer(const Experiment& experiment, std::span<const Alignment> alignments);

}  // namespace wholestep::bloch
