#pragma once

#include <string>
#include <vector>

#include "frontends/io/picture/canvas.h"
#include "frontends/io/plot.h"

namespace wholestep::io::picture {

/// The picture that `write_trace_plot` describes.
[[nodiscard]] Canvas draw_traces(const std::string& title, const std::string& time_label,
                                 const std::vector<double>& times, const std::vector<Trace>& traces);

}  // namespace wholestep::io::picture
