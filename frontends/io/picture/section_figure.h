#pragma once

#include "frontends/io/picture/canvas.h"
#include "frontends/io/plot.h"

namespace wholestep::io::picture {

/// The picture that `write_section_plot` describes. Its size does not depend on the values of the fields.
[[nodiscard]] Canvas draw_sections(const SectionPlot& plot);

}  // namespace wholestep::io::picture
