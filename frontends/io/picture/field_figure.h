#pragma once

#include <string>
#include <vector>

#include "frontends/io/picture/canvas.h"
#include "frontends/io/plot.h"

namespace wholestep::io::picture {

/// The picture that `write_field_plot` describes. Its size depends on the number and the extents of the panels alone.
[[nodiscard]] Canvas draw_fields(const std::string& title, const std::vector<FieldPanel>& panels);

}  // namespace wholestep::io::picture
