#include "frontends/io/chart.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "frontends/io/file.h"
#include "frontends/io/picture/axes.h"

namespace wholestep::io::picture {
namespace {

constexpr int most_columns = 2;
constexpr int panel_width = 460;
constexpr int chart_height = 300;
constexpr int legend_room = 24;
constexpr std::size_t legend_columns = 3;
constexpr int bar_pitch = 36;
constexpr int bar_thickness = 22;
constexpr double margin = 0.04;
/// How far a shaded band is from white, towards the colour of its curve.
constexpr double shade = 0.25;

/// The size of each panel's box, and the room about it.
struct Layout {
  int height = 0;
  int above = 0;
  int left = 0;
  int right = 0;
};

template <class Panel>
Canvas draw_panels(const std::string& title, const std::vector<Panel>& panels, const Layout& layout,
                   void (*draw)(Canvas&, Box, const Panel&)) {
  if (panels.empty()) throw InputError(fmt::format("cannot plot '{}': there are no values", title));
  const int count = static_cast<int>(panels.size());
  const int columns = std::min(count, most_columns);
  const int width = layout.left + panel_width + layout.right;
  const int height = layout.above + layout.height + bottom_axis_room;
  Canvas canvas(columns * width, title_room + (count + columns - 1) / columns * height);
  draw_title(canvas, title);
  for (int i = 0; i < count; ++i) {
    const int top = title_room + i / columns * height + layout.above;
    draw(canvas, {i % columns * width + layout.left, top, panel_width, layout.height}, panels[i]);
  }
  return canvas;
}

Scale scale_for(const std::vector<double>& values, bool logarithmic = false) {
  if (logarithmic) {
    std::vector<double> positive = values;
    std::erase_if(positive, [](double value) { return value <= 0; });
    const std::optional<Interval> range = finite_range(positive);
    if (range && range->upper >= 10 * range->lower) return Scale::logarithmic(*range, margin);
  }
  return Scale::linear(finite_range(values).value_or(Interval{}), margin);
}

/// Where the values of a chart go.
struct Placer {
  Box box;
  Scale across;
  Scale up;

  [[nodiscard]] Point at(double x, double y) const { return box.at(across.fraction(x), up.fraction(y)); }

  [[nodiscard]] std::vector<Point> points(const Curve& curve, const std::vector<double>& y) const {
    if (!y.empty() && y.size() != curve.x.size()) {
      throw InputError(
          fmt::format("cannot plot '{}': it has {} values of y for {} of x", curve.label, y.size(), curve.x.size()));
    }
    std::vector<Point> placed;
    for (std::size_t i = 0; i < y.size(); ++i) {
      if (const Point point = at(curve.x[i], y[i]); std::isfinite(point.x + point.y)) placed.push_back(point);
    }
    return placed;
  }
};

Placer placer_for(const Chart& chart, Box box) {
  std::vector<double> x;
  std::vector<double> y;
  for (const Curve& curve : chart.curves) {
    x.insert(x.end(), curve.x.begin(), curve.x.end());
    for (const auto* values : {&curve.y, &curve.lower, &curve.upper}) y.insert(y.end(), values->begin(), values->end());
  }
  return {box, scale_for(x, chart.logarithmic_x), scale_for(y, chart.logarithmic_y)};
}

void draw_marks(Canvas& canvas, const Placer& placer, const Curve& curve, Colour colour) {
  for (const Point& point : placer.points(curve, curve.y)) canvas.dot(point, colour, 3.5);
  for (std::size_t i = 0; i < std::min(curve.lower.size(), curve.upper.size()); ++i) {
    const std::array ends{placer.at(curve.x[i], curve.lower[i]), placer.at(curve.x[i], curve.upper[i])};
    if (!std::isfinite(ends[0].x + ends[0].y + ends[1].y)) continue;
    canvas.line(ends, colour, 1.5);
    for (const auto& [x, y] : ends) canvas.line(std::array{Point{x - 4, y}, Point{x + 4, y}}, colour, 1.5);
  }
}

void draw_curve(Canvas& canvas, const Placer& placer, const Curve& curve, std::size_t index) {
  const Colour colour = series_colour(index);
  std::vector<Point> lower = placer.points(curve, curve.lower);
  const std::vector<Point> upper = placer.points(curve, curve.upper);
  if (curve.marked) {
    draw_marks(canvas, placer, curve, colour);
  } else if (index == 0) {
    lower.insert(lower.end(), upper.rbegin(), upper.rend());
    canvas.fill(lower, blend(white, colour, shade));
  } else {
    canvas.line(lower, colour, 1);
    canvas.line(upper, colour, 1);
  }
  canvas.line(placer.points(curve, curve.y), colour, 2);
}

/// Above the box and its note, where it can hide nothing.
void draw_legend(Canvas& canvas, Box box, const std::vector<Curve>& curves) {
  const std::size_t columns = std::min(curves.size(), legend_columns);
  const auto count = static_cast<double>(columns);
  for (std::size_t i = 0; i < curves.size(); ++i) {
    if (curves[i].label.empty()) continue;
    const std::size_t rows_below = (curves.size() - 1) / columns - i / columns;
    const Point at{box.at(static_cast<double>(i % columns) / count, 0).x,
                   box.top - note_room - legend_room * (static_cast<double>(rows_below) + 1 / 3.0)};
    canvas.line(std::array{at, Point{at.x + 22, at.y}}, series_colour(i), 3);
    canvas.text({at.x + 30, at.y}, curves[i].label, {.align = Align::start, .max_width = box.width / count - 40});
  }
}

void draw_chart(Canvas& canvas, Box box, const Chart& chart) {
  const Placer placer = placer_for(chart, box);
  const Ticks x_ticks = horizontal_ticks(placer.across, box);
  const Ticks y_ticks = vertical_ticks(placer.up, box);
  draw_grid(canvas, box, x_ticks, y_ticks);
  for (std::size_t i = 0; i < chart.curves.size(); ++i) draw_curve(canvas, placer, chart.curves[i], i);
  draw_frame(canvas, box);
  draw_bottom_axis(canvas, box, x_ticks, chart.x_label);
  draw_left_axis(canvas, box, y_ticks, chart.y_label);
  draw_legend(canvas, box, chart.curves);
}

constexpr int bar_label_room = 150;
constexpr int bar_value_room = 110;

void draw_bars(Canvas& canvas, Box box, const BarChart& chart) {
  std::vector<double> values{0};
  for (const Bar& bar : chart.bars) values.push_back(bar.value);
  const Scale scale = scale_for(values);
  const Ticks ticks = horizontal_ticks(scale, box);
  const auto column_of = [&](double value) {
    return static_cast<int>(std::lround(box.at(scale.fraction(value), 0).x));
  };
  draw_grid(canvas, box, ticks, {});
  int middle = box.top + bar_pitch / 2;
  for (const auto& [label, value] : chart.bars) {
    const auto [left, right] = std::minmax({column_of(0), column_of(std::isfinite(value) ? value : 0)});
    canvas.fill({left, middle - bar_thickness / 2, right - left, bar_thickness}, line_blue);
    canvas.text({box.left - 10.0, 1.0 * middle}, label, {.align = Align::end, .max_width = bar_label_room - 20.0});
    canvas.text({box.right() + 10.0, 1.0 * middle}, fmt::format("{:.4g}", value), {.align = Align::start});
    middle += bar_pitch;
  }
  canvas.fill({column_of(0), box.top, 1, box.height}, ink);
  draw_frame(canvas, box);
  draw_bottom_axis(canvas, box, ticks, chart.label);
}

Canvas draw_charts(const std::string& title, const std::vector<Chart>& charts) {
  int rows = 1;
  for (const Chart& chart : charts)
    rows = std::max(rows, static_cast<int>((chart.curves.size() + legend_columns - 1) / legend_columns));
  return draw_panels(title, charts, {chart_height, rows * legend_room + note_room, left_axis_room, 40}, draw_chart);
}

Canvas draw_bar_charts(const std::string& title, const std::vector<BarChart>& charts) {
  int rows = 1;
  for (const BarChart& chart : charts) rows = std::max(rows, static_cast<int>(chart.bars.size()));
  return draw_panels(title, charts, {rows * bar_pitch, note_room, bar_label_room, bar_value_room}, draw_bars);
}

}  // namespace
}  // namespace wholestep::io::picture

namespace wholestep::io {

void write_chart_plot(const std::filesystem::path& path, const std::string& title, const std::vector<Chart>& charts) {
  write_file(path, picture::draw_charts(title, charts).encode_png());
}

void write_bar_plot(const std::filesystem::path& path, const std::string& title, const std::vector<BarChart>& charts) {
  write_file(path, picture::draw_bar_charts(title, charts).encode_png());
}

}  // namespace wholestep::io
