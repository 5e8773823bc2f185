#include "frontends/io/plot.h"

#include "frontends/io/file.h"
#include "frontends/io/picture/figures.h"

namespace wholestep::io {

void write_field_plot(const std::filesystem::path& path, const std::string& title,
                      const std::vector<FieldPanel>& panels) {
  write_file(path, picture::draw_fields(title, panels).encode_png());
}

void write_trace_plot(const std::filesystem::path& path, const std::string& title, const std::string& time_label,
                      const std::vector<double>& times, const std::vector<Trace>& traces) {
  write_file(path, picture::draw_traces(title, time_label, times, traces).encode_png());
}

void write_scatter_plot(const std::filesystem::path& path, const ScatterPlot& plot) {
  write_file(path, picture::draw_scatter(plot).encode_png());
}

void write_section_plot(const std::filesystem::path& path, const SectionPlot& plot) {
  write_file(path, picture::draw_sections(plot).encode_png());
}

}  // namespace wholestep::io
