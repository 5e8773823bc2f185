#pragma once

#include "frontends/io/plot.h"
#include "frontends/plasma/fci/devices/portrait.h"

namespace wholestep::workflows {

/// A Poincaré plot with the axis, the wall and any X-points, over a row of connection lengths if there is a wall.
[[nodiscard]] io::SectionPlot picture_of(const plasma::fci::Portrait& portrait, const std::string& title);

}  // namespace wholestep::workflows
