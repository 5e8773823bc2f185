#pragma once

#include <optional>
#include <string>

#include "frontends/bloch/refine.h"
#include "frontends/bloch/scores.h"
#include "frontends/workflows/diffraction/job.h"

namespace wholestep::workflows::diffraction {

[[nodiscard]] std::size_t reflections_in(const bloch::Measurement& data);

/// One line: the structure with its block, the number of rotations, and the device.
[[nodiscard]] std::string headline(const Job& job);

/// What was found in each input file.
[[nodiscard]] std::string overview(const Job& job);

// Scores for people.

/// To four decimals, or "none".
[[nodiscard]] std::string figure(const std::optional<double>& value);

/// What the refinement minimises.
[[nodiscard]] std::string loss_name(const Job& job);

/// The pooled figures and the plain means, each with its rule and its count. Those of `start` go beside them.
[[nodiscard]] std::string score_summary(const bloch::Scores& scores, const bloch::Scores* start = nullptr);

[[nodiscard]] std::string rotation_table(const bloch::Scores& scores);

/// How a refinement ended, and its scores beside those that it started from.
[[nodiscard]] std::string outcome_text(const Job& job, const bloch::Refinement& refinement);

[[nodiscard]] std::string peak_table(const bloch::Refinement& refinement);
[[nodiscard]] std::string outlier_list(const bloch::Refinement& refinement);
[[nodiscard]] std::string settings_text(const Job& job);

/// Where the time of an epoch went.
[[nodiscard]] std::string epoch_table(const bloch::EpochSeconds& epoch);

/// The whole account: inputs, outcome, atoms, rotations and settings.
[[nodiscard]] std::string refinement_report(const Job& job, const bloch::Refinement& refinement);

}  // namespace wholestep::workflows::diffraction
