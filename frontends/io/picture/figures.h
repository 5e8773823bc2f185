#pragma once

#include <string>
#include <vector>

#include "frontends/io/picture/canvas.h"
#include "frontends/io/plot.h"

namespace wholestep::io::picture {

/// The picture that `write_field_plot` describes. Its size depends on the number and the extents of the panels alone.
[[nodiscard]] Canvas draw_fields(const std::string& title, const std::vector<FieldPanel>& panels);

/// The picture that `write_trace_plot` describes.
[[nodiscard]] Canvas draw_traces(const std::string& title, const std::string& time_label,
                                 const std::vector<double>& times, const std::vector<Trace>& traces);

[[nodiscard]] Canvas draw_scatter(const ScatterPlot& plot);

/// The picture that `write_section_plot` describes. Its size does not depend on the values of the fields.
[[nodiscard]] Canvas draw_sections(const SectionPlot& plot);

}  // namespace wholestep::io::picture
