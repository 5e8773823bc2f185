#include "frontends/cli/run/pictures.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/cli/run/interrupt.h"
#include "frontends/io/history.h"
#include "frontends/io/movie.h"
#include "frontends/io/plot.h"

namespace wholestep::cli {
namespace {

/// Half a minute to watch. A longer history is thinned evenly.
constexpr std::int64_t max_movie_frames = 360;

io::PlotAxis plot_axis(const Axis& axis) {
  const double lower = axis.origin - axis.spacing() / 2;
  return {axis.name, {lower, lower + axis.length}};
}

std::vector<io::FieldPanel> panels_at(const io::HistoryReader& history, std::int64_t record, const Model& model) {
  std::vector<io::FieldPanel> panels;
  panels.reserve(model.fields.size());
  for (const auto& [name, long_name] : model.fields) {
    panels.push_back({long_name, history.frame(name, record), plot_axis(model.axes[0]), plot_axis(model.axes[1])});
  }
  return panels;
}

std::string title_of(const Case& setup) { return fmt::format("{}: {}", setup.name, setup.model.title); }
std::string title_at(const Case& setup, double time) { return fmt::format("{}, t = {:g}", title_of(setup), time); }

io::Interval widened(const std::optional<io::Interval>& range, const Array& values) {
  const Array wide = values.astype(DType::float64);
  const auto [lower, upper] = std::ranges::minmax(wide.values<double>());
  if (!range) return {lower, upper};
  return {std::min(range->lower, lower), std::max(range->upper, upper)};
}

}  // namespace

void write_plots(const Case& setup, const OutputFolder& folder) {
  const io::HistoryReader history(folder.path(Output::history));
  const std::vector<double> times = history.times();
  io::write_field_plot(folder.path(Output::field_plot), title_at(setup, times.back()),
                       panels_at(history, history.records() - 1, setup.model));

  std::vector<io::Trace> traces;
  traces.reserve(setup.model.diagnostics.size());
  for (const auto& [name, long_name] : setup.model.diagnostics) traces.push_back({long_name, history.trace(name)});
  io::write_trace_plot(folder.path(Output::trace_plot), title_of(setup), "time", times, traces);
}

bool write_movie(const Case& setup, const OutputFolder& folder) {
  const io::HistoryReader history(folder.path(Output::history));
  const std::vector<double> times = history.times();
  const std::int64_t last = history.records() - 1;
  const std::int64_t stride = last / max_movie_frames + 1;

  // Colours cover all values so far. A range for each frame would flicker, and one for all would hide the growth.
  std::vector<std::optional<io::Interval>> ranges(setup.model.fields.size());
  io::MovieWriter movie(folder.path(Output::movie));
  for (std::int64_t record = last % stride; record <= last; record += stride) {
    if (interrupt_requested()) return false;
    std::vector<io::FieldPanel> panels = panels_at(history, record, setup.model);
    for (std::size_t i = 0; i < panels.size(); ++i) {
      ranges[i] = widened(ranges[i], panels[i].values);
      panels[i].colour_range = ranges[i];
    }
    movie.add_frame(title_at(setup, times[record]), panels);
  }
  movie.finish();
  return true;
}

}  // namespace wholestep::cli
