#pragma once

#include "frontends/io/picture/axes.h"

namespace wholestep::io::picture {

inline constexpr int colour_bar_gap = 16;
inline constexpr int colour_bar_width = 16;
inline constexpr int colour_bar_room = colour_bar_gap + colour_bar_width + right_axis_room;

/// How the values of a field become colours.
struct Colouring {
  ColourMap map;
  Scale scale;
};

/// A diverging map centred on zero for a range of both signs, and a sequential map for any other.
[[nodiscard]] Colouring choose_colouring(Interval range);

/// To the right of the box in which the field is drawn.
void draw_colour_bar(Canvas& canvas, Box box, const Colouring& colouring);

}  // namespace wholestep::io::picture
