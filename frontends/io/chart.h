#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Plots that compare a few curves, or a few numbers. Each is written atomically, as a PNG with two panels in a row.

namespace wholestep::io {

struct Curve {
  std::string label;
  std::vector<double> x;
  std::vector<double> y;
  /// The edges of a band about it, or both empty.
  std::vector<double> lower;
  std::vector<double> upper;
  /// For a few separate results: each has a dot, and an error bar in place of the band.
  bool marked = false;
};

struct Chart {
  std::string x_label;
  std::string y_label;
  /// The band of the first is shaded. Those of the others are outlined, so that none hides another.
  std::vector<Curve> curves;
  /// Such an axis leaves out what is not positive. It is linear all the same, if the rest spans less than a decade.
  bool logarithmic_x = false;
  bool logarithmic_y = false;
};

struct Bar {
  std::string label;
  double value = 0;
};

struct BarChart {
  /// Of the axis that the bars lie along.
  std::string label;
  std::vector<Bar> bars;
};

/// Points that are not finite are left out.
void write_chart_plot(const std::filesystem::path& path, const std::string& title, const std::vector<Chart>& charts);

/// Each value is also written beside its bar, where it can be read however short that is.
void write_bar_plot(const std::filesystem::path& path, const std::string& title, const std::vector<BarChart>& charts);

}  // namespace wholestep::io
