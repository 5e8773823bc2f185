#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <wholestep/array.h>

namespace wholestep::io {

struct Interval {
  double lower = 0;
  double upper = 1;
};

struct PlotAxis {
  std::string label;
  /// From the outer edge of the first cell to that of the last.
  Interval extent;
};

/// A picture of one real 2-D array. Element [i, j] is drawn i cells to the right and j cells up.
struct FieldPanel {
  std::string title;
  Array values;
  PlotAxis x;
  PlotAxis y;
  /// The values that the colours must cover; by default, the finite ones of this array.
  std::optional<Interval> colour_range;
};

/// One quantity at each of the times of a plot.
struct Trace {
  std::string label;
  std::vector<double> values;
};

/// Points of one colour.
struct Series {
  std::string label;
  std::vector<double> x;
  std::vector<double> y;
};

struct ScatterPlot {
  std::string title;
  std::string x_label;
  std::string y_label;
  /// Later ones are drawn on top.
  std::vector<Series> series;
  /// For two estimates of one quantity: both axes get the same scale, and the line y = x is drawn.
  bool diagonal = false;
};

/// Writes a PNG of the panels side by side, each with its colour bar, atomically. A field of both signs gets a
/// diverging map centred on zero and any other a sequential map. Cells that are not finite are drawn in magenta.
/// More than three panels wrap into rows.
void write_field_plot(const std::filesystem::path& path, const std::string& title,
                      const std::vector<FieldPanel>& panels);

/// Writes a PNG with a panel for each trace, over a shared time axis, atomically. A positive trace that spans many
/// decades gets a logarithmic scale. Values that are not finite leave a gap.
void write_trace_plot(const std::filesystem::path& path, const std::string& title, const std::string& time_label,
                      const std::vector<double>& times, const std::vector<Trace>& traces);

/// Writes a PNG of the points, with a legend if several series have any, atomically. Points that are not finite are
/// left out.
void write_scatter_plot(const std::filesystem::path& path, const ScatterPlot& plot);

}  // namespace wholestep::io
