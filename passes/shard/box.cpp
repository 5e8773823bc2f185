#include "passes/shard/box.h"

#include <algorithm>

#include "ir/lists.h"

namespace wholestep::passes {
namespace {

/// How long an interval from the start of `a` must be to hold both.
std::int64_t reach(Interval a, Interval b, std::int64_t extent) {
  return std::max(a.length, ir::floor_mod(b.start - a.start, extent) + b.length);
}

}  // namespace

Box whole(const Shape& shape) {
  return ir::mapped(shape, [](std::int64_t extent) { return Interval{0, extent}; });
}

Shape shape_of(const Box& box) {
  return ir::mapped(box, [](Interval interval) { return interval.length; });
}

std::int64_t volume(const Box& box) {
  std::int64_t count = 1;
  for (const Interval interval : box) count *= interval.length;
  return count;
}

Box with_interval(Box box, int axis, Interval interval) {
  box[axis] = interval;
  return box;
}

std::vector<Interval> unwrapped(Interval interval, std::int64_t extent) {
  if (interval.end() <= extent) return {interval};
  return {{interval.start, extent - interval.start}, {0, interval.end() - extent}};
}

Interval intersection(Interval a, Interval b) {
  const std::int64_t start = std::max(a.start, b.start);
  return {start, std::max<std::int64_t>(std::min(a.end(), b.end()) - start, 0)};
}

bool contains(const Box& outer, const Box& inner, const Shape& shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t length = outer[axis].length;
    if (length < shape[axis] && reach(outer[axis], inner[axis], shape[axis]) > length) return false;
  }
  return true;
}

std::int64_t common_volume(const Box& box, const Box& plain, const Shape& shape) {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::int64_t length = 0;
    for (const Interval part : unwrapped(box[axis], shape[axis])) length += intersection(part, plain[axis]).length;
    count *= length;
  }
  return count;
}

Box hull(const Box& a, const Box& b, const Shape& shape) {
  Box both = whole(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (const Interval candidate : {Interval{a[axis].start, reach(a[axis], b[axis], shape[axis])},
                                     Interval{b[axis].start, reach(b[axis], a[axis], shape[axis])}}) {
      if (candidate.length < both[axis].length) both[axis] = candidate;
    }
  }
  return both;
}

Boxes merged(Boxes boxes, const Shape& shape) {
  std::ranges::stable_sort(boxes, std::greater(), volume);
  Boxes kept;
  for (Box& box : boxes) {
    const auto is_near = [&](const Box& other) {
      const std::int64_t apart = volume(box) + volume(other);
      return volume(hull(box, other, shape)) <= apart + apart / 8;
    };
    // A box that has grown may now be near another.
    for (auto near = kept.end(); (near = std::ranges::find_if(kept, is_near)) != kept.end(); kept.erase(near))
      box = hull(box, *near, shape);
    kept.push_back(std::move(box));
  }
  return kept;
}

}  // namespace wholestep::passes
