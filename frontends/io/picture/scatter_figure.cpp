#include "frontends/io/picture/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "frontends/io/picture/axes.h"

namespace wholestep::io::picture {
namespace {

constexpr int legend_room = 210;
constexpr int legend_pitch = 24;

std::vector<double> all_values(const ScatterPlot& plot, std::vector<double> Series::* axis) {
  std::vector<double> values;
  for (const Series& series : plot.series) {
    values.insert(values.end(), (series.*axis).begin(), (series.*axis).end());
  }
  return values;
}

std::pair<Scale, Scale> choose_scales(const ScatterPlot& plot) {
  constexpr double margin = 0.04;
  Interval x = finite_range(all_values(plot, &Series::x)).value_or(Interval{});
  Interval y = finite_range(all_values(plot, &Series::y)).value_or(Interval{});
  if (plot.diagonal) x = y = {std::min(x.lower, y.lower), std::max(x.upper, y.upper)};
  return {Scale::linear(x, margin), Scale::linear(y, margin)};
}

void draw_points(Canvas& canvas, Box box, const Scale& across, const Scale& up, const ScatterPlot& plot) {
  const double radius = all_values(plot, &Series::x).size() > 300 ? 1.8 : 3.5;
  for (std::size_t index = 0; index < plot.series.size(); ++index) {
    const auto& [label, x, y] = plot.series[index];
    if (x.size() != y.size()) {
      throw InputError(fmt::format("cannot plot '{}': it has {} values of y for {} of x", label, y.size(), x.size()));
    }
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (!std::isfinite(x[i]) || !std::isfinite(y[i])) continue;
      canvas.dot(box.at(across.fraction(x[i]), up.fraction(y[i])), series_colour(index), radius);
    }
  }
}

/// Beside the box, where it can hide no point.
void draw_legend(Canvas& canvas, Box box, const std::vector<Series>& series) {
  Point at{box.right() + 22.0, box.top + 10.0};
  for (std::size_t index = 0; index < series.size(); ++index) {
    if (series[index].x.empty()) continue;
    canvas.dot(at, series_colour(index), 5);
    canvas.text({at.x + 12, at.y}, series[index].label, {.align = Align::start, .max_width = legend_room - 42.0});
    at.y += legend_pitch;
  }
}

}  // namespace

Canvas draw_scatter(const ScatterPlot& plot) {
  const bool has_legend = std::ranges::count_if(plot.series, [](const Series& s) { return !s.x.empty(); }) > 1;
  const Box box{left_axis_room, title_room + note_room, plot.diagonal ? 560 : 720, plot.diagonal ? 560 : 380};
  Canvas canvas(box.right() + (has_legend ? legend_room : 40), box.bottom() + bottom_axis_room);
  const auto [across, up] = choose_scales(plot);
  const Ticks x_ticks = horizontal_ticks(across, box);
  const Ticks y_ticks = vertical_ticks(up, box);
  draw_title(canvas, plot.title);
  draw_grid(canvas, box, x_ticks, y_ticks);
  draw_frame(canvas, box);
  draw_bottom_axis(canvas, box, x_ticks, plot.x_label);
  draw_left_axis(canvas, box, y_ticks, plot.y_label);
  draw_points(canvas, box, across, up, plot);
  if (plot.diagonal) canvas.line(std::array{box.at(0, 0), box.at(1, 1)}, ink, 1);
  if (has_legend) draw_legend(canvas, box, plot.series);
  return canvas;
}

}  // namespace wholestep::io::picture
