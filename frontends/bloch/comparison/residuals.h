#pragma once

#include <wholestep/array.h>

#include <optional>
#include <span>
#include <vector>

#include "frontends/bloch/measurement.h"
#include "frontends/bloch/settings.h"

// The residuals of one rotation, with Fo = sqrt(Io), or 0 where Io < 0, and a scale k:
//
//   wR2   = sqrt(sum w (k Ic - Io)² / sum w Io²)           k on a grid of 2 % steps about sum Io / sum Ic
//   R_obs = sum |Fo - sqrt(k Ic)| / sum Fo                 the same, and both sums only over Io > 3 sigma
//   wR    = sqrt(sum w (Fo - sqrt(k Ic))² / sum w Fo²)     k exact

namespace wholestep::bloch {

using Observations = std::span<const Observation>;

/// Fo.
[[nodiscard]] double amplitude(const Observation& observation);
/// w: Jana's weight of an amplitude.
[[nodiscard]] double weight(const Observation& observation);
[[nodiscard]] bool is_observed(const Observation& observation);

/// Whether there is a positive scale, and more to fit than it alone would fit.
[[nodiscard]] bool can_be_scored(Observations observations);

struct Fit {
  double residual = 0;
  double scale = 0;
};

/// At the best scale. There is none if the observations or the intensities do not define it.
[[nodiscard]] std::optional<Fit> fit(Residual kind, Observations observations, std::span<const double> intensities);

/// Of the residual by the intensities. The scale keeps its ratio to sum Io / sum Ic.
[[nodiscard]] std::vector<double> fit_gradient(Residual kind, Observations observations,
                                               std::span<const double> intensities, const Fit& fit);

/// The best of several thicknesses.
struct BestFit : Fit {
  std::size_t thickness = 0;
};

/// For intensities of shape [thicknesses, reflections].
[[nodiscard]] std::optional<BestFit> best_fit(Residual kind, Observations observations, const Array& intensities);

}  // namespace wholestep::bloch
