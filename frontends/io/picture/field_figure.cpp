#include "frontends/io/picture/figures.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "frontends/io/picture/axes.h"

namespace wholestep::io::picture {
namespace {

constexpr int square_side = 420;
constexpr int heading_room = 20 + note_room;
constexpr int side_room = left_axis_room + colour_bar_room;

void expect_drawable(const FieldPanel& panel) {
  const auto reject = [&](std::string_view cause) {
    throw InputError(fmt::format("cannot plot '{}': {}", panel.title, cause));
  };
  const Array& values = panel.values;
  if (values.shape().size() != 2 || values.size() == 0) {
    reject(fmt::format("a picture needs two axes and some cells, not the shape {}", to_string(values.shape())));
  }
  if (values.dtype() == DType::complex64 || values.dtype() == DType::complex128) reject("its values are complex");
  for (const auto& [lower, upper] : {panel.x.extent, panel.y.extent, panel.colour_range.value_or(Interval{})}) {
    if (std::isfinite(lower) && std::isfinite(upper) && lower <= upper) continue;
    reject(fmt::format("the range from {} to {} is not finite and rising", lower, upper));
  }
}

/// A box true to the shape of the domain, short of becoming a sliver.
Box image_size(const FieldPanel& panel) {
  const double ratio = (panel.x.extent.upper - panel.x.extent.lower) / (panel.y.extent.upper - panel.y.extent.lower);
  const double stretch = !panel.to_scale || std::isnan(ratio) ? 1 : std::sqrt(std::clamp(ratio, 1 / 3.0, 3.0));
  return {.width = static_cast<int>(square_side * stretch), .height = static_cast<int>(square_side / stretch)};
}

struct Cells {
  std::int64_t begin;
  std::int64_t end;
};

/// The cells whose centres lie in a pixel, or else the one under the centre of the pixel.
Cells cells_in(std::int64_t pixel, std::int64_t pixels, std::int64_t cells) {
  if (cells > pixels) return {(pixel * cells + pixels / 2) / pixels, ((pixel + 1) * cells + pixels / 2) / pixels};
  const std::int64_t cell = (2 * pixel + 1) * cells / (2 * pixels);
  return {cell, cell + 1};
}

/// Averaging keeps fine structure from aliasing, and lets a single NaN show in an array of any size.
double mean_fraction(const Array& values, Cells across, Cells up, const Scale& scale) {
  const std::span<const double> elements = values.values<double>();
  double sum = 0;
  for (std::int64_t i = across.begin; i < across.end; ++i) {
    for (std::int64_t j = up.begin; j < up.end; ++j) sum += scale.fraction(elements[i * values.shape()[1] + j]);
  }
  return sum / static_cast<double>((across.end - across.begin) * (up.end - up.begin));
}

void draw_cells(Canvas& canvas, Box box, const Array& values, const Colouring& colouring) {
  for (int y = 0; y < box.height; ++y) {
    const std::span<Colour> row = canvas.row(box.bottom() - 1 - y).subspan(box.left, box.width);
    const Cells up = cells_in(y, box.height, values.shape()[1]);
    for (int x = 0; x < box.width; ++x) {
      const Cells across = cells_in(x, box.width, values.shape()[0]);
      row[x] = colour_at(colouring.map, mean_fraction(values, across, up, colouring.scale));
    }
  }
}

std::string heading(const std::string& title, std::span<const double> values) {
  const auto count = std::ranges::count_if(values, [](double value) { return !std::isfinite(value); });
  return count == 0 ? title : fmt::format("{} ({} not finite)", title, count);
}

void draw_field(Canvas& canvas, Box box, const FieldPanel& panel) {
  const Array values = panel.values.astype(DType::float64);
  const Interval own_range = finite_range(values.values<double>()).value_or(Interval{});
  const Colouring colouring = choose_colouring(panel.colour_range.value_or(own_range));
  draw_cells(canvas, box, values, colouring);
  draw_frame(canvas, box);
  draw_bottom_axis(canvas, box, horizontal_ticks(Scale::linear(panel.x.extent), box), panel.x.label);
  draw_left_axis(canvas, box, vertical_ticks(Scale::linear(panel.y.extent), box), panel.y.label);
  draw_colour_bar(canvas, box, colouring);
  canvas.text({box.at(0.5, 1).x, box.top - note_room - 6.0}, heading(panel.title, values.values<double>()),
              {.size = 17, .max_width = box.width + 1.0 * left_axis_room});
}

/// Up to three panels share a row. More make a block that is about square.
int column_count(int panels) { return panels <= 3 ? panels : static_cast<int>(std::ceil(std::sqrt(panels))); }

}  // namespace

Canvas draw_fields(const std::string& title, const std::vector<FieldPanel>& panels) {
  if (panels.empty()) throw InputError(fmt::format("cannot plot '{}': there are no fields", title));
  int cell_width = 0;
  int cell_height = 0;
  for (const FieldPanel& panel : panels) {
    expect_drawable(panel);
    cell_width = std::max(cell_width, image_size(panel).width + side_room);
    cell_height = std::max(cell_height, heading_room + image_size(panel).height + bottom_axis_room);
  }
  const int count = static_cast<int>(panels.size());
  const int columns = column_count(count);
  Canvas canvas(columns * cell_width, title_room + (count + columns - 1) / columns * cell_height);
  draw_title(canvas, title);
  for (int index = 0; index < count; ++index) {
    Box box = image_size(panels[index]);
    box.left = index % columns * cell_width + left_axis_room;
    box.top = title_room + index / columns * cell_height + heading_room;
    draw_field(canvas, box, panels[index]);
  }
  return canvas;
}

}  // namespace wholestep::io::picture
