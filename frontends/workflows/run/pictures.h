#pragma once

#include "frontends/io/chart.h"
#include "frontends/workflows/run/averages.h"

// Pictures are drawn from the history file, so those of a resumed run cover all of it. Only the lead
// may draw them.

namespace wholestep::workflows {

/// The last fields, the diagnostics against time, and any averages, profiles, spectra and Poincaré plot.
void write_plots(const Setup& setup, const OutputFolder& folder, const Probe& probe, const RunAverages& averages);

/// A panel with no curves yet, for a profile along one axis or for a spectrum.
[[nodiscard]] io::Chart chart_for(const Gauge& gauge);
/// Adds a curve to it, with a band if there are errors. What a spectrum has of rounding alone is left out.
void add_curve(io::Chart& chart, const std::string& label, const std::vector<double>& points,
               std::span<const double> values, std::span<const double> errors, DType precision);

/// Returns false, having written nothing, if it was interrupted.
[[nodiscard]] bool write_movie(const Setup& setup, const OutputFolder& folder, const Observer& observer);

}  // namespace wholestep::workflows
