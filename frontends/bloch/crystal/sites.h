#pragma once

#include "frontends/bloch/settings.h"
#include "frontends/bloch/structure.h"
#include "frontends/bloch/warn.h"

namespace wholestep::bloch {

/// The structure with only the sites and the kinds of displacement that the settings ask for, and each atom only once.
/// A site that makes no sense is an InputError.
[[nodiscard]] Structure select_sites(Structure structure, const InputSettings& settings, const Warn& warn);

}  // namespace wholestep::bloch
