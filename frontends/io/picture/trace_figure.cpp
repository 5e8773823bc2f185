#include "frontends/io/picture/figures.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "frontends/io/picture/axes.h"

namespace wholestep::io::picture {
namespace {

constexpr int panel_width = 780;
constexpr int panel_height = 190;
constexpr int panel_pitch = note_room + panel_height + 6;
constexpr int right_room = 40;

/// A curve that has no more points than this shows them, so that its straight pieces are not taken for data.
constexpr std::size_t most_marked_points = 40;

void expect_drawable(const std::string& title, const std::vector<double>& times, const std::vector<Trace>& traces) {
  if (traces.empty() || times.empty()) throw InputError(fmt::format("cannot plot '{}': there are no values", title));
  for (const auto& [label, values, range] : traces) {
    if (values.size() == times.size()) continue;
    throw InputError(
        fmt::format("cannot plot '{}': it has {} values for {} times", label, values.size(), times.size()));
  }
}

Scale choose_scale(const Trace& trace) {
  constexpr double margin = 0.06;
  const Interval range = trace.range ? *trace.range : finite_range(trace.values).value_or(Interval{});
  const bool spans_decades = range.lower > 0 && range.upper / range.lower > 1e3;
  return spans_decades ? Scale::logarithmic(range, margin) : Scale::linear(range, margin);
}

/// Keeps the first, lowest, highest and last point in each column of pixels. The line looks the same, spikes included,
/// and its cost no longer grows with the length of the run.
std::vector<Point> thinned(std::span<const Point> points) {
  std::vector<Point> kept;
  for (auto first = points.begin(); first != points.end();) {
    const auto in_column = [&](const Point& point) { return std::floor(point.x) == std::floor(first->x); };
    const auto end = std::find_if_not(first, points.end(), in_column);
    const auto [highest, lowest] = std::ranges::minmax_element(first, end, {}, &Point::y);
    kept.insert(kept.end(), {*first, *std::min(highest, lowest), *std::max(highest, lowest), *(end - 1)});
    first = end;
  }
  return kept;
}

/// Draws each stretch of finite points. One that stands alone is a dot.
void draw_curve(Canvas& canvas, std::span<const Point> points) {
  const auto is_finite = [](const Point& point) { return std::isfinite(point.x) && std::isfinite(point.y); };
  for (auto first = std::ranges::find_if(points, is_finite); first != points.end();) {
    const std::span stretch(first, std::find_if_not(first, points.end(), is_finite));
    canvas.line(thinned(stretch), line_blue, 2);
    if (stretch.size() == 1 || points.size() <= most_marked_points) {
      for (const Point& point : stretch) canvas.dot(point, line_blue, 3.5);
    }
    first = std::find_if(first + std::ssize(stretch), points.end(), is_finite);
  }
}

void draw_trace(Canvas& canvas, Box box, const Scale& time_scale, const std::vector<double>& times,
                const Trace& trace) {
  const Scale scale = choose_scale(trace);
  const Ticks time_ticks = horizontal_ticks(time_scale, box);
  const Ticks ticks = vertical_ticks(scale, box);
  draw_grid(canvas, box, time_ticks, ticks);
  draw_frame(canvas, box);
  draw_bottom_marks(canvas, box, time_ticks);
  draw_left_axis(canvas, box, ticks, trace.label);
  std::vector<Point> points(times.size());
  std::ranges::transform(times, trace.values, points.begin(), [&](double time, double value) {
    return box.at(time_scale.fraction(time), scale.fraction(value));
  });
  draw_curve(canvas, points);
  if (!finite_range(trace.values)) canvas.text(box.at(0.5, 0.5), "no finite values");
}

}  // namespace

Canvas draw_traces(const std::string& title, const std::string& time_label, const std::vector<double>& times,
                   const std::vector<Trace>& traces) {
  expect_drawable(title, times, traces);
  const int count = static_cast<int>(traces.size());
  const auto panel_box = [](int index) {
    return Box{left_axis_room, title_room + note_room + index * panel_pitch, panel_width, panel_height};
  };
  const Box lowest = panel_box(count - 1);
  Canvas canvas(lowest.right() + right_room, lowest.bottom() + bottom_axis_room);
  draw_title(canvas, title);
  const Scale time_scale = Scale::linear(finite_range(times).value_or(Interval{}), 0.015);
  for (int index = 0; index < count; ++index) draw_trace(canvas, panel_box(index), time_scale, times, traces[index]);
  draw_bottom_axis(canvas, lowest, horizontal_ticks(time_scale, lowest), time_label);
  return canvas;
}

}  // namespace wholestep::io::picture
