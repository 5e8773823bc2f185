#pragma once

#include <functional>

#include "frontends/bloch/settings.h"
#include "frontends/bloch/structure.h"

namespace wholestep::bloch {

/// The best point that Nelder and Mead's simplex finds, starting from 0 and a step along each axis. The objective may
/// be discontinuous or infinite.
[[nodiscard]] Vector3 nelder_mead(const std::function<double(const Vector3&)>& objective,
                                  const NelderMeadSettings& settings);

}  // namespace wholestep::bloch
