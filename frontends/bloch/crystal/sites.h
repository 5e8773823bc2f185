#pragma once

#include "frontends/bloch/settings.h"
#include "frontends/bloch/structure.h"
#include "frontends/bloch/warn.h"

namespace wholestep::bloch {

/// The structure with only the sites and the kinds of displacement that the settings ask for. Each atom is there only
/// once, lies exactly on any special position, and has a positive-definite U. A site that makes no sense, or overlaps
/// another, is an InputError.
[[nodiscard]] Structure select_sites(Structure structure, const InputSettings& settings, const Warn& warn);

}  // namespace wholestep::bloch
