#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "ir/type.h"

// Parts of arrays. Every axis is taken as a ring, so a halo that crosses a periodic boundary is still one box.

namespace wholestep::passes {

/// It starts inside its axis and may run on past the end, into the beginning. A whole axis starts at 0.
struct Interval {
  std::int64_t start = 0;
  std::int64_t length = 0;

  [[nodiscard]] std::int64_t end() const { return start + length; }
  friend auto operator<=>(const Interval&, const Interval&) = default;
};

/// An interval for each axis.
using Box = std::vector<Interval>;
using Boxes = std::vector<Box>;

[[nodiscard]] Box whole(const Shape& shape);
[[nodiscard]] Shape shape_of(const Box& box);
[[nodiscard]] std::int64_t volume(const Box& box);
[[nodiscard]] Box with_interval(Box box, int axis, Interval interval);

/// One or two intervals, in order, that do not pass the end of the axis.
[[nodiscard]] std::vector<Interval> unwrapped(Interval interval, std::int64_t extent);
/// Of two that do not pass the end. It may be empty.
[[nodiscard]] Interval intersection(Interval a, Interval b);

[[nodiscard]] bool contains(const Box& outer, const Box& inner, const Shape& shape);
/// How many elements of `box` are in `plain`, which does not wrap.
[[nodiscard]] std::int64_t common_volume(const Box& box, const Box& plain, const Shape& shape);

/// The smallest box that holds both.
[[nodiscard]] Box hull(const Box& a, const Box& b, const Shape& shape);

/// Fewer boxes, each of which holds some of these. Two are joined wherever that adds little to their volume.
[[nodiscard]] Boxes merged(Boxes boxes, const Shape& shape);

}  // namespace wholestep::passes
