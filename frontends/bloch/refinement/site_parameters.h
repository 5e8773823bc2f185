#pragma once

#include <functional>

#include "frontends/bloch/crystal/crystal.h"
#include "frontends/bloch/refinement/raw_parameters.h"

namespace wholestep::bloch {

/// A part of a compiled function of all the raw parameters.
using Decoder = std::function<Tensor(const Tensor& raw)>;

/// Adds unbounded parameters for what is trainable: positions, the Cholesky factor of U, the inverse softplus of U_iso,
/// and the logit of the occupancy. The function gives [sites, slots], where each Freedom finds its value.
[[nodiscard]] Decoder add_site_parameters(RawParameters& raw, const Crystal& crystal,
                                          const TrainableSettings& trainable);

}  // namespace wholestep::bloch
