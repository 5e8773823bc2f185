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
  /// False where the two axes are not in one unit. The picture is then square.
  bool to_scale = true;
};

/// One quantity at each of the times of a plot.
struct Trace {
  std::string label;
  std::vector<double> values;
  /// The values that its axis must cover; by default, its finite ones.
  std::optional<Interval> range;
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

/// A plane through a grid of curved cells, such as a poloidal cross-section of a torus.
struct Section {
  std::string title;
  /// Where the grid's lines lie: float64, of the shape [ni + 1, pieces * nj + 1] for ni by nj cells. Each cell's edges
  /// along j are drawn in that many straight pieces.
  Array x;
  Array y;
  /// Such as the places where field lines pierce the plane. Each series has a colour.
  std::vector<Series> points;
  /// In every row: lines such as a vessel's outline, and places such as an X-point, which are drawn with their labels.
  std::vector<Series> outlines;
  std::vector<Series> landmarks;
};

struct SectionField {
  std::string label;
  /// The cells of each section, ni by nj.
  std::vector<Array> values;
  /// The values that the colours must cover; by default, the finite ones of all sections.
  std::optional<Interval> colour_range;
};

struct SectionPlot {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Section> sections;
  std::vector<SectionField> fields;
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

/// Writes a PNG with a column for each section and a row for each field, atomically. Any points come first, in a row
/// of their own between the walls. All panels have the same axes, to one scale, and each row has one colour bar.
void write_section_plot(const std::filesystem::path& path, const SectionPlot& plot);

}  // namespace wholestep::io
