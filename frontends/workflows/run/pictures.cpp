#include "frontends/workflows/run/pictures.h"

#include <fmt/core.h>

#include <cmath>

#include "frontends/io/history.h"
#include "frontends/io/movie.h"
#include "frontends/io/plot.h"
#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/output/illustrator.h"

namespace wholestep::workflows {
namespace {

/// Half a minute to watch. A longer history is thinned evenly.
constexpr std::int64_t max_movie_frames = 360;
constexpr std::int64_t max_drawn_samples = 4000;
constexpr std::int64_t least_map_frames = 10;
constexpr std::int64_t most_map_frames = 600;

std::string title_of(const Setup& setup) { return fmt::format("{}: {}", setup.name(), setup.model.system.title); }

std::string title_at(const Setup& setup, double time) {
  return title_of(setup) + (setup.seeks_steady_state ? ", steady" : fmt::format(", t = {:g}", time));
}

std::vector<LabelledField> fields_at(const Setup& setup, const io::HistoryReader& history, std::int64_t record) {
  std::vector<LabelledField> fields;
  for (const Quantity& field : setup.model.system.all_fields())
    fields.push_back({field.long_name, history.open_frame(field.name, record)});
  return fields;
}

void draw_traces(const Setup& setup, const io::HistoryReader& source) {
  std::vector<io::Trace> traces;
  for (const auto& [name, long_name] : setup.model.diagnostics()) traces.push_back({long_name, source.trace(name)});
  if (traces.empty()) return;
  io::write_trace_plot(setup.output.path(Output::trace_plot), title_of(setup), "time", source.times(), traces);
}

void draw_courses(const Setup& setup, const io::HistoryReader& history) {
  std::vector<io::Trace> courses;
  for (const auto& [name, long_name] : setup.model.system.all_fields()) {
    std::vector<double> values;
    for (std::int64_t record = 0; record < history.records(); ++record)
      values.push_back(Tensor(history.frame(name, record)).item());
    courses.push_back({long_name, values});
  }
  io::write_trace_plot(setup.output.path(Output::field_plot), title_of(setup), "time", history.times(), courses);
}

void draw_charts(const Setup& setup, Output output, const std::string& subject, const std::vector<io::Chart>& charts) {
  if (!charts.empty()) io::write_chart_plot(setup.output.path(output), title_of(setup) + ", " + subject, charts);
}

void draw_by_distance(const Setup& setup, const io::HistoryReader& history) {
  const auto last = [&](const std::string& name) {
    const Array values = history.frame(name, -1).astype(DType::float64);
    return std::vector(values.values<double>().begin(), values.values<double>().end());
  };
  const Quantity& distance = *setup.model.distance;
  std::vector<io::Chart> charts;
  for (const auto& [name, long_name] : setup.model.system.all_fields()) {
    if (name != distance.name)
      charts.push_back({distance.long_name, long_name, {{"", last(distance.name), last(name)}}, true});
  }
  io::write_chart_plot(setup.output.path(Output::field_plot), title_at(setup, history.times().back()), charts);
}

/// Each diagnostic in the window, over its mean and the error of that.
void draw_averages(const Setup& setup, const Probe& probe, const RunAverages& averages,
                   const io::HistoryReader& traces) {
  const std::vector<double> times = traces.times();
  std::vector<io::Chart> charts;
  for (const Gauge& gauge : probe.gauges()) {
    if (gauge.kind != Gauge::Kind::diagnostic) continue;
    const auto [mean, error, correlation_time, verdict] = averages.elements[gauge.offset];
    const io::Curve level{fmt::format("{:.4g} ± {:.2g}, {}", mean, error, name_of(verdict)),
                          {averages.from, averages.to},
                          {mean, mean},
                          {mean - error, mean - error},
                          {mean + error, mean + error}};
    const std::vector<double> values = traces.trace(gauge.name);
    io::Curve course{"samples"};
    for (std::size_t i = times.size() - averages.samples; i < times.size();
         i += averages.samples / max_drawn_samples + 1) {
      course.x.push_back(times[i]);
      course.y.push_back(values[i]);
    }
    charts.push_back({"time", gauge.long_name, {level, course}});
  }
  draw_charts(setup, Output::average_plot, "averages", charts);
}

/// Those of a kind that lie along one axis: any average, and the last that `source` has.
std::vector<io::Chart> charts_of(Gauge::Kind kind, const Setup& setup, const Probe& probe, const RunAverages& averages,
                                 const io::HistoryReader& source) {
  std::vector<io::Chart> charts;
  for (const Gauge& gauge : probe.gauges()) {
    if (gauge.kind != kind || gauge.axes.size() != 1) continue;
    io::Chart& chart = charts.emplace_back(chart_for(gauge));
    const std::vector<double> points = probe.points_along(gauge.axes.front());
    if (!averages.elements.empty()) {
      const std::span part = gauge.part_of(averages.elements);
      add_curve(chart, "time average ± error", points, column_of(part, &TimeAverage::mean),
                column_of(part, &TimeAverage::error), setup.precision);
    }
    const Array last = source.frame(gauge.name, -1).astype(DType::float64);
    add_curve(chart, fmt::format("t = {:g}", source.times().back()), points, last.values<double>(), {},
              setup.precision);
  }
  return charts;
}

/// Fields on a line, against time. The frames are those at the start that are evenly spaced.
std::vector<io::FieldPanel> space_time_panels(const Setup& setup, const io::HistoryReader& history) {
  const std::vector<double> times = history.times();
  const auto is_in_step = [&](std::size_t i) {
    return std::abs((times[i] - times[0]) / (times[1] - times[0]) - i) < 0.5;
  };
  std::int64_t count = std::min<std::int64_t>(2, std::ssize(times));
  while (count < std::ssize(times) && is_in_step(count)) ++count;
  if (setup.model.axes().size() != 1 || setup.model.shape()[0] == 1 || count < least_map_frames) return {};
  const std::int64_t stride = count / most_map_frames + 1;
  const double half = 0.5 * stride * (times[1] - times[0]);
  std::vector<io::FieldPanel> panels;
  for (const auto& [name, long_name] : setup.model.system.all_fields()) {
    Tensors frames;
    for (std::int64_t record = 0; record < count; record += stride) frames.emplace_back(history.frame(name, record));
    const io::PlotAxis time{"time", {times[0] - half, times[0] + (2 * std::ssize(frames) - 1) * half}};
    panels.push_back(
        {long_name, stack(frames, 1).array(), plot_axis(setup.model.axes()[0]), time, {}, /*to_scale=*/false});
  }
  return panels;
}

void draw_profile_maps(const Setup& setup, const Probe& probe, const RunAverages& averages,
                       const io::HistoryReader& history) {
  std::vector<io::FieldPanel> panels = space_time_panels(setup, history);
  for (const Gauge& gauge : probe.gauges()) {
    if (gauge.axes.size() != 2) continue;
    const auto axis = [&](int i) {
      return plot_axis(*std::ranges::find(setup.model.axes(), gauge.axes[i], &Axis::name));
    };
    panels.push_back({gauge.name, history.frame(gauge.name, -1), axis(0), axis(1), {}, /*to_scale=*/false});
    if (averages.elements.empty()) continue;
    const Array mean(gauge.shape, column_of(gauge.part_of(averages.elements), &TimeAverage::mean));
    panels.push_back({gauge.name + ", time average", mean, axis(0), axis(1), {}, /*to_scale=*/false});
  }
  if (panels.empty()) return;
  const std::filesystem::path file = setup.output.path(Output::profile_map_plot);
  const std::string title = title_at(setup, history.times().back());
  const auto is_in_plane = [](const io::FieldPanel& panel) { return panel.x.label == "x" && panel.y.label == "y"; };
  if (!setup.model.make_cuts || !std::ranges::all_of(panels, is_in_plane))
    return io::write_field_plot(file, title, panels);
  io::SectionPlot plot = setup.model.make_cuts().plot;
  plot.title = title;
  plot.sections.resize(1);
  for (const io::FieldPanel& panel : panels) plot.fields.push_back({panel.title, {panel.values}});
  io::write_section_plot(file, plot);
}

}  // namespace

io::Chart chart_for(const Gauge& gauge) {
  const bool is_spectrum = gauge.kind == Gauge::Kind::spectrum;
  return {gauge.axes.front(), gauge.long_name, {}, is_spectrum, is_spectrum};
}

void add_curve(io::Chart& chart, const std::string& label, const std::vector<double>& points,
               std::span<const double> values, std::span<const double> errors, DType precision) {
  const double rounding = (precision == DType::float32 ? 1e-12 : 1e-26) * std::ranges::max(values);
  io::Curve& curve = chart.curves.emplace_back(io::Curve{label});
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (chart.logarithmic_y && (points[i] == 0 || values[i] <= rounding)) continue;
    curve.x.push_back(points[i]);
    curve.y.push_back(values[i]);
    if (errors.empty()) continue;
    curve.lower.push_back(values[i] - errors[i]);
    curve.upper.push_back(values[i] + errors[i]);
  }
}

void write_plots(const Setup& setup, const OutputFolder& folder, const Probe& probe, const RunAverages& averages) {
  const io::HistoryReader history(folder.path(Output::history));
  const std::vector<double> times = history.times();
  if (setup.model.is_ordinary() && times.size() > 1) {
    draw_courses(setup, history);
  } else if (setup.model.distance) {
    draw_by_distance(setup, history);
  } else {
    Illustrator(setup.model)
        .write(folder.path(Output::field_plot), title_at(setup, times.back()),
               fields_at(setup, history, history.records() - 1));
  }

  draw_charts(setup, Output::profile_plot, "profiles",
              charts_of(Gauge::Kind::profile, setup, probe, averages, history));
  draw_profile_maps(setup, probe, averages, history);

  std::optional<io::HistoryReader> traces;
  if (setup.output.trace_every > 0) traces.emplace(folder.path(Output::traces));
  draw_traces(setup, traces && traces->records() > history.records() ? *traces : history);
  if (traces && traces->records() > 0) {
    draw_charts(setup, Output::spectrum_plot, "spectra",
                charts_of(Gauge::Kind::spectrum, setup, probe, averages, *traces));
    if (!averages.elements.empty()) draw_averages(setup, probe, averages, *traces);
  }

  if (!setup.model.make_poincare_plot) return;
  io::SectionPlot plot = setup.model.make_poincare_plot();
  plot.title = fmt::format("{}: {}", setup.name(), plot.title);
  io::write_section_plot(folder.path(Output::poincare_plot), plot);
}

bool write_movie(const Setup& setup, const OutputFolder& folder, const Observer& observer) {
  const io::HistoryReader history(folder.path(Output::history));
  const std::int64_t last = history.records() - 1;
  const std::int64_t stride = last / max_movie_frames + 1;

  const std::vector<double> times = history.times();
  Illustrator illustrator(setup.model);
  io::MovieWriter movie(folder.path(Output::movie));
  for (std::int64_t record = last % stride; record <= last; record += stride) {
    if (observer.wants_stop()) return false;
    illustrator.add_to(movie, title_at(setup, times[record]), fields_at(setup, history, record));
  }
  movie.finish();
  return true;
}

}  // namespace wholestep::workflows
