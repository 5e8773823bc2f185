#pragma once

#include "frontends/io/chart.h"
#include "frontends/workflows/run/time_series.h"
#include "frontends/workflows/study/study.h"

// The slope of a long-time average, from runs at nearby values. Derivatives of a chaotic run grow without bound, and
// their mean over short windows is biased by an amount that nothing in it reveals. Finite changes have neither fault.

namespace wholestep::workflows {

struct Slope {
  double value = 0;
  double error = 0;
  /// The largest change of the input.
  double step = 0;
};

struct Sensitivity {
  /// Of the deck's own run.
  TimeAverage average;
  Tensors diagnostics;
  /// By each input.
  std::vector<Slope> slopes;
  /// For pictures: the averages against each input.
  std::vector<io::Curve> responses;
  std::int64_t runs = 0;
};

/// Why an ensemble cannot answer this question, if it cannot.
[[nodiscard]] std::optional<std::string> objection_to_ensemble(const GradientPlan& plan);

/// Collective. A run that fails is an Error, since leaving it out would bias the slope.
[[nodiscard]] Sensitivity find_sensitivity(Study& study, const GradientPlan& plan);

}  // namespace wholestep::workflows
