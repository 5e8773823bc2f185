#pragma once

#include "frontends/workflows/study/search_space.h"
#include "frontends/workflows/study/study.h"

// The uncertainties of a fit, for independent errors in its targets and a model that is linear across them.

namespace wholestep::workflows {

struct FitErrors {
  std::optional<FitStatistics> statistics;
  /// For people: the goodness of the fit and any doubts, or why there are no statistics.
  std::string remarks;
};

/// Collective. From the Jacobian of the residuals at the best point, whatever method found that. Bounds are ignored,
/// since to hold an unknown fixed at one would make the others look more certain than they are.
[[nodiscard]] FitErrors find_fit_errors(Study& study, const Misfit& misfit, const SearchSpace& space,
                                        const Tensor& point);

/// Entries for the fit's record.
[[nodiscard]] Json statistics_json(const FitStatistics& statistics);

}  // namespace wholestep::workflows
