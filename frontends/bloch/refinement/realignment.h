#pragma once

#include <optional>
#include <vector>

#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/preprocess.h"

// A search against a rough model takes up some of that model's errors, and a refinement at those alignments would keep
// them. So the searches are made again as the model improves.

namespace wholestep::bloch {

/// Those of preprocessing, less that for thicknesses if they are refined, and by the residual that is minimised.
[[nodiscard]] Searches later_searches(const Settings& settings);

/// Whether to consider searching after so many steps. A step of Adam costs far less than a search, and gains less.
[[nodiscard]] bool is_time_to_search(const RefinementSettings& settings, int steps);

/// How well a model fits at the simulator's alignments.
[[nodiscard]] double misfit(Simulator& simulator, const Model& model);

/// The simulator's alignments, fitted to the atoms of a model at its thicknesses.
[[nodiscard]] std::vector<Alignment> realigned(const Simulator& simulator, std::vector<Alignment> alignments,
                                               const Model& model);

}  // namespace wholestep::bloch
