#pragma once

#include <filesystem>

#include "frontends/bloch/preprocess.h"
#include "frontends/bloch/refine.h"
#include "frontends/io/plot.h"
#include "frontends/workflows/diffraction/job.h"

namespace wholestep::workflows::diffraction {

/// Observed against calculated, on square-root scales so that the weak majority can be seen.
[[nodiscard]] io::ScatterPlot intensities_figure(const Job& job, const bloch::Scores& scores);

/// R_obs and wR of each.
[[nodiscard]] io::ScatterPlot rotations_figure(const Job& job, const bloch::Scores& scores);

[[nodiscard]] std::string rocking_curves_png(const Job& job, std::span<const bloch::RockingCurve> curves);

void plot_loss(const std::filesystem::path& file, const Job& job, const bloch::Refinement& refinement);

/// Its highest value along each axis of the cell, in units of its rms.
void plot_difference_map(const std::filesystem::path& file, const Job& job, const bloch::DifferenceMap& map);

/// Of each rotation against its angle, before and after refinement.
void plot_thickness(const std::filesystem::path& file, const Job& job, const bloch::Scores& start,
                    const bloch::Scores& refined);

/// For each thickness that was tried: the mean residual, and how many rotations fit best there.
void plot_thickness_scan(const std::filesystem::path& file, const Job& job, const bloch::Preprocessing& preprocessing);

}  // namespace wholestep::workflows::diffraction
