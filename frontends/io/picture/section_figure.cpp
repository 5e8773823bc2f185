#include "frontends/io/picture/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontends/io/picture/axes.h"

namespace wholestep::io::picture {
namespace {

/// The longer side of a panel. Points need more room than cells to be told apart.
constexpr int side_for_cells = 320;
constexpr int side_for_points = 520;
constexpr int column_gap = 22;
/// For the note of a colour bar, below the last label of the one above.
constexpr int row_gap = note_room + 14;
constexpr int column_heading_room = 14;
constexpr int row_label_room = 24;
constexpr double point_radius = 1.0;
constexpr double with_margin = 1.06;

bool has_points(const SectionPlot& plot) {
  return std::ranges::any_of(plot.sections, [](const Section& section) { return !section.points.empty(); });
}

bool fits(const Shape& cells, const Section& section) {
  const Shape& lines = section.x.shape();
  return cells.size() == 2 && lines.size() == 2 && lines == section.y.shape() && lines[0] == cells[0] + 1 &&
         cells[1] > 0 && (lines[1] - 1) % cells[1] == 0;
}

void expect_matching_cells(const SectionPlot& plot) {
  if (plot.sections.empty() || (plot.fields.empty() && !has_points(plot))) {
    throw InputError(fmt::format("cannot plot '{}': there is nothing to draw", plot.title));
  }
  for (const SectionField& field : plot.fields) {
    if (std::ranges::equal(field.values, plot.sections, fits, &Array::shape)) continue;
    throw InputError(fmt::format("cannot plot '{}': its cells are not those of the sections", field.label));
  }
}

Interval range_over(const std::vector<Array>& arrays) {
  std::vector<double> all;
  for (const Array& array : arrays) {
    const Array wide = array.astype(DType::float64);
    all.insert(all.end(), wide.values<double>().begin(), wide.values<double>().end());
  }
  return finite_range(all).value_or(Interval{});
}

/// What all panels share: a size, and axes that hold every section at one scale.
class View {
 public:
  View(const std::vector<Section>& sections, int side)
      : View(extent(sections, &Section::x, &Series::x), extent(sections, &Section::y, &Series::y), side) {}

  [[nodiscard]] Box box_at(int column, int row) const {
    return {left_axis_room + column * (width_ + column_gap),
            title_room + column_heading_room + note_room + row * (height_ + row_gap), width_, height_};
  }

  [[nodiscard]] Point place(Box box, double x, double y) const { return box.at(across_.fraction(x), up_.fraction(y)); }

  [[nodiscard]] Point node(Box box, const Section& section, std::int64_t i, std::int64_t j) const {
    const std::int64_t at = i * section.x.shape()[1] + j;
    return place(box, section.x.values<double>()[at], section.y.values<double>()[at]);
  }

  [[nodiscard]] const Scale& across() const { return across_; }
  [[nodiscard]] const Scale& up() const { return up_; }

 private:
  View(Interval x, Interval y, int side)
      : View(x, y, side, with_margin * std::max(x.upper - x.lower, y.upper - y.lower) / side) {}

  View(Interval x, Interval y, int side, double per_pixel)
      : width_(pixels_for(x, side, per_pixel)),
        height_(pixels_for(y, side, per_pixel)),
        across_(centred_on(x, width_ * per_pixel)),
        up_(centred_on(y, height_ * per_pixel)) {}

  static Interval extent(const std::vector<Section>& sections, Array Section::* axis,
                         std::vector<double> Series::* along) {
    std::vector<Array> lines;
    const auto add = [&](const Series& series) { lines.emplace_back(Shape{std::ssize(series.*along)}, series.*along); };
    for (const Section& section : sections) {
      lines.push_back(section.*axis);
      std::ranges::for_each(section.points, add);
      std::ranges::for_each(section.outlines, add);
    }
    return range_over(lines);
  }

  /// A thin section gets blank space beside it, so that its panel has room for ticks.
  static int pixels_for(Interval range, int side, double per_pixel) {
    return std::fmin(side, std::fmax(0.5 * side, with_margin * (range.upper - range.lower) / per_pixel + 0.5));
  }

  static Scale centred_on(Interval range, double length) {
    const double middle = std::midpoint(range.lower, range.upper);
    return Scale::linear({middle - length / 2, middle + length / 2});
  }

  int width_;
  int height_;
  Scale across_;
  Scale up_;
};

void draw_curved_cells(Canvas& canvas, Box box, const View& view, const Section& section, const Array& values,
                       const Colouring& colouring) {
  const std::int64_t nj = values.shape()[1];
  const std::int64_t pieces = (section.x.shape()[1] - 1) / nj;
  std::vector<Point> outline;
  for (std::int64_t cell = 0; cell < values.size(); ++cell) {
    const std::int64_t i = cell / nj;
    const std::int64_t first = cell % nj * pieces;
    outline.clear();
    for (std::int64_t j = first; j <= first + pieces; ++j) outline.push_back(view.node(box, section, i, j));
    for (std::int64_t j = first + pieces; j >= first; --j) outline.push_back(view.node(box, section, i + 1, j));
    canvas.fill(outline, colour_at(colouring.map, colouring.scale.fraction(values.values<double>()[cell])));
  }
}

void draw_walls(Canvas& canvas, Box box, const View& view, const Section& section) {
  for (const std::int64_t i : {std::int64_t{0}, section.x.shape()[0] - 1}) {
    std::vector<Point> wall;
    for (std::int64_t j = 0; j < section.x.shape()[1]; ++j) wall.push_back(view.node(box, section, i, j));
    canvas.line(wall, ink, 1);
  }
}

void draw_annotations(Canvas& canvas, Box box, const View& view, const Section& section) {
  for (const auto& [label, x, y] : section.outlines) {
    std::vector<Point> outline;
    for (std::size_t i = 0; i < x.size(); ++i) outline.push_back(view.place(box, x[i], y[i]));
    canvas.line(outline, ink, 2);
  }
  for (const auto& [label, x, y] : section.landmarks) {
    const Point place = view.place(box, x.at(0), y.at(0));
    canvas.dot(place, ink, 3.5);
    canvas.text({place.x + 7, place.y - 9}, label, {.align = Align::start});
  }
}

void draw_piercings(Canvas& canvas, Box box, const View& view, const Section& section) {
  for (std::size_t index = 0; index < section.points.size(); ++index) {
    const auto& [label, x, y] = section.points[index];
    for (std::size_t i = 0; i < std::min(x.size(), y.size()); ++i) {
      if (!std::isfinite(x[i]) || !std::isfinite(y[i])) continue;
      canvas.dot(view.place(box, x[i], y[i]), series_colour(index), point_radius);
    }
  }
}

void draw_field_row(Canvas& canvas, int row, const View& view, const std::vector<Section>& sections,
                    const SectionField& field) {
  const Colouring colouring = choose_colouring(field.colour_range ? *field.colour_range : range_over(field.values));
  const int columns = static_cast<int>(sections.size());
  for (int column = 0; column < columns; ++column) {
    const Array values = field.values[column].astype(DType::float64);
    draw_curved_cells(canvas, view.box_at(column, row), view, sections[column], values, colouring);
  }
  const Box last = view.box_at(columns - 1, row);
  draw_colour_bar(canvas, last, colouring);
  canvas.text({last.right() + colour_bar_room + 2.0, last.at(0, 0.5).y}, field.label,
              {.size = 17, .rotated = true, .max_width = 1.0 * last.height});
}

/// Only the panels on the edge of the figure have labels.
void draw_column_axes(Canvas& canvas, int column, int rows, const View& view, const SectionPlot& plot) {
  const Box top = view.box_at(column, 0);
  const Ticks x_ticks = horizontal_ticks(view.across(), top);
  const Ticks y_ticks = vertical_ticks(view.up(), top);
  canvas.text({top.at(0.5, 1).x, top.top - 18.0}, plot.sections[column].title,
              {.size = 17, .max_width = 1.0 * top.width});
  for (int row = 0; row < rows; ++row) {
    const Box box = view.box_at(column, row);
    draw_walls(canvas, box, view, plot.sections[column]);
    draw_annotations(canvas, box, view, plot.sections[column]);
    draw_frame(canvas, box);
    draw_bottom_marks(canvas, box, x_ticks);
    draw_left_marks(canvas, box, y_ticks);
    if (column == 0) draw_left_axis(canvas, box, y_ticks, plot.y_label);
  }
  draw_bottom_axis(canvas, view.box_at(column, rows - 1), x_ticks, plot.x_label);
}

}  // namespace

Canvas draw_sections(const SectionPlot& plot) {
  expect_matching_cells(plot);
  const int point_rows = has_points(plot) ? 1 : 0;
  const int rows = point_rows + static_cast<int>(plot.fields.size());
  const int columns = static_cast<int>(plot.sections.size());
  const View view(plot.sections, point_rows > 0 ? side_for_points : side_for_cells);
  const Box last = view.box_at(columns - 1, rows - 1);
  const int right_margin = plot.fields.empty() ? 2 * column_gap : colour_bar_room + row_label_room;
  Canvas canvas(last.right() + right_margin, last.bottom() + bottom_axis_room);
  draw_title(canvas, plot.title);
  for (int row = point_rows; row < rows; ++row) {
    draw_field_row(canvas, row, view, plot.sections, plot.fields[row - point_rows]);
  }
  for (int column = 0; column < columns; ++column) {
    draw_piercings(canvas, view.box_at(column, 0), view, plot.sections[column]);
    draw_column_axes(canvas, column, rows, view, plot);
  }
  return canvas;
}

}  // namespace wholestep::io::picture
