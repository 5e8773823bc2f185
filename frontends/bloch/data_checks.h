#pragma once

#include <vector>

#include "frontends/bloch/measurement.h"
#include "frontends/bloch/settings.h"
#include "frontends/bloch/warn.h"

namespace wholestep::bloch {

/// The measurements less the observations that cannot be weighted. It is an InputError if one of them makes no sense,
/// or does not suit the others, the settings or the structure's cell.
[[nodiscard]] std::vector<Measurement> usable_data(std::vector<Measurement> measurements, const Cell& structure_cell,
                                                   const Settings& settings, const Warn& warn);

}  // namespace wholestep::bloch
