#pragma once

#include <memory>

#include "frontends/bloch/refinement/minimiser.h"
#include "frontends/bloch/refinement/restraints.h"

namespace wholestep::bloch {

/// Levenberg-Marquardt on the pooled wR, until no shift is a hundredth of its standard uncertainty. It is an InputError
/// if the data do not determine the parameters. The arguments must outlive it.
[[nodiscard]] std::unique_ptr<Minimiser> make_least_squares(Simulator& simulator, const BondRestraints& restraints);

}  // namespace wholestep::bloch
