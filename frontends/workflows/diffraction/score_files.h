#pragma once

#include <filesystem>

#include "frontends/bloch/refine.h"
#include "frontends/workflows/diffraction/job.h"

// Scores for programs.

namespace wholestep::workflows::diffraction {

inline constexpr const char* scores_file = "scores.json";
/// Where the scores of the starting model go, once a refinement has that file.
inline constexpr const char* starting_scores_file = "starting_scores.json";
inline constexpr const char* starting_table = "starting_intensities.csv";
inline constexpr const char* starting_plot = "starting_intensities.png";

/// Whether the folder's scores.json is from this command.
[[nodiscard]] bool has_scores_of(std::string_view command, const std::filesystem::path& folder);
/// As JSON, in which a figure that the data do not define is null.
void write_scores(const std::filesystem::path& file, const Job& job, const bloch::Scores& scores);
void write_scores(const std::filesystem::path& file, const Job& job, const bloch::Refinement& refinement);

/// As CSV, with a row for each scored reflection.
void write_intensities(const std::filesystem::path& file, const bloch::Scores& scores);

}  // namespace wholestep::workflows::diffraction
