#pragma once

#include "frontends/io/picture/canvas.h"
#include "frontends/io/plot.h"

namespace wholestep::io::picture {

[[nodiscard]] Canvas draw_scatter(const ScatterPlot& plot);

}  // namespace wholestep::io::picture
