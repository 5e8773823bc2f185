#include "frontends/io/picture/colouring.h"

#include <algorithm>

namespace wholestep::io::picture {

Colouring choose_colouring(Interval range) {
  if (range.lower >= 0 || range.upper <= 0) return {ColourMap::sequential, Scale::linear(range)};
  const double reach = std::max(-range.lower, range.upper);
  return {ColourMap::diverging, Scale::linear({-reach, reach})};
}

void draw_colour_bar(Canvas& canvas, Box box, const Colouring& colouring) {
  const Box bar{box.right() + colour_bar_gap, box.top, colour_bar_width, box.height};
  for (int y = 0; y < bar.height; ++y) {
    canvas.fill({bar.left, bar.bottom() - 1 - y, bar.width, 1}, colour_at(colouring.map, (y + 0.5) / bar.height));
  }
  draw_frame(canvas, bar);
  draw_right_axis(canvas, bar, vertical_ticks(colouring.scale, bar));
}

}  // namespace wholestep::io::picture
