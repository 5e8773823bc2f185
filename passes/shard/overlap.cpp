#include "passes/shard/overlap.h"

#include <algorithm>
#include <array>

namespace wholestep::passes {
namespace {

using namespace ir;

/// A rim repeats about as much work again as it has elements, so at most one in this many may be in it.
constexpr std::int64_t elements_per_rim = 4;

/// How far a halo reaches beyond either end of a rank's own interval.
struct Reach {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

/// By axis, counted from the last.
using Reaches = std::array<Reach, max_rank>;

Reaches reaches_of(const SplitGraph& body, const Demands& demands, int rank) {
  Reaches reaches{};
  for (const Value state : first(body.graph.parameters, body.graph.results.size())) {
    const Shape& shape = body.graph.type(state).shape;
    const Box own = body.owned(state, rank);
    for (const Box& box : demands[state][rank]) {
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const auto beyond = [&](std::int64_t distance) {
          distance = floor_mod(distance, shape[axis]);
          return distance < box[axis].length && own[axis].length < shape[axis] ? distance : 0;
        };
        Reach& reach = reaches.at(shape.size() - 1 - axis);
        reach.before = std::max(reach.before, beyond(own[axis].start - box[axis].start));
        reach.after = std::max(reach.after, beyond(box[axis].end() - own[axis].end()));
      }
    }
  }
  return reaches;
}

/// Takes slabs off a box, axis by axis, and leaves its interior. Takes none if too little would be left.
Boxes peel(Box& box, const Shape& shape, const Reaches& reaches) {
  Box inside = box;
  Boxes rims;
  for (int axis = 0; axis < box.size(); ++axis) {
    const auto [before, after] = reaches.at(box.size() - 1 - axis);
    const Interval all = box[axis];
    if (all.length == shape[axis]) continue;
    if (before + after >= all.length) return {};
    if (before > 0) rims.push_back(with_interval(inside, axis, {all.start, before}));
    if (after > 0) rims.push_back(with_interval(inside, axis, {all.end() - after, after}));
    inside[axis] = {all.start + before, all.length - before - after};
  }
  if ((volume(box) - volume(inside)) * elements_per_rim > volume(box)) return {};
  box = inside;
  return rims;
}

}  // namespace

Demands with_overlap(const SplitGraph& body, Demands undivided) {
  const Graph& graph = body.graph;
  const Mask state(graph.results.size(), true);
  const int ranks = body.shard.partition.size();
  if (std::ranges::count(undivided.owned, true) > std::ssize(state)) return undivided;

  std::vector<ByRank> rims = undivided.results;
  std::vector<ByRank> interiors(rims.size(), ByRank(ranks));
  for (int rank = 0; rank < ranks; ++rank) {
    const Reaches reaches = reaches_of(body, undivided, rank);
    std::int64_t bytes = 0;
    for (std::size_t i = 0; i < rims.size(); ++i) {
      const Type& type = graph.type(graph.results[i]);
      Box inside = rims[i][rank][0];
      if (Boxes slabs = peel(inside, type.shape, reaches); !slabs.empty()) {
        rims[i][rank] = std::move(slabs);
        interiors[i][rank] = {inside};
        bytes += Type{type.dtype, shape_of(inside)}.bytes();
      }
    }
    if (bytes == 0 || bytes < body.machine.least_tiled_bytes) return undivided;
  }

  Demands interior = find_demands(body, state, std::move(interiors), Recomputation::unlimited);
  const auto needs_halo = [&](Value value) { return interior[value] != ByRank(ranks); };
  if (std::ranges::any_of(first(graph.parameters, state.size()), needs_halo)) return undivided;
  Demands divided = find_demands(body, state, std::move(rims), Recomputation::unlimited);
  divided.interior = std::make_shared<const Demands>(std::move(interior));
  return divided;
}

Value with_rims(Builder& builder, Value interior, Box box, const Values& rims, const Boxes& rim_boxes) {
  for (std::size_t i = rims.size(); i-- > 0;) {
    const auto axis = static_cast<int>(std::ranges::mismatch(box, rim_boxes[i]).in1 - box.begin());
    const Interval rim = rim_boxes[i][axis];
    const bool is_before = rim.start < box[axis].start;
    interior =
        builder.add(Op::concatenate, is_before ? Values{rims[i], interior} : Values{interior, rims[i]}, Along{axis});
    box[axis] = {std::min(box[axis].start, rim.start), box[axis].length + rim.length};
  }
  return interior;
}

}  // namespace wholestep::passes
