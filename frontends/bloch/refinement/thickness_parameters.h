#pragma once

#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/refinement/site_parameters.h"

namespace wholestep::bloch {

/// The name of the parameters of a ThicknessProfile.
inline constexpr const char* log_thickness = "log_thickness";

/// Adds the parameters of the thickness model. The function gives [views, thicknesses], and is empty if they are fixed.
[[nodiscard]] Decoder add_thickness_parameters(RawParameters& raw, const Simulator& simulator);

}  // namespace wholestep::bloch
