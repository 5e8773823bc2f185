#pragma once

#include <optional>
#include <string>

#include "frontends/bloch/scores.h"
#include "frontends/cli/diffraction/job.h"

// Scores for people.

namespace wholestep::cli::diffraction {

/// To four decimals, or "none".
[[nodiscard]] std::string figure(const std::optional<double>& value);

/// What the refinement minimises.
[[nodiscard]] std::string loss_name(const Job& job);

/// The pooled figures and the plain means, each with its rule and its count. Those of `start` go beside them.
[[nodiscard]] std::string score_summary(const bloch::Scores& scores, const bloch::Scores* start = nullptr);

[[nodiscard]] std::string rotation_table(const bloch::Scores& scores);

}  // namespace wholestep::cli::diffraction
