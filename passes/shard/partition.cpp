#include "passes/shard/partition.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace wholestep::passes {
namespace {

/// A cut across the last axis shortens the rows that vectors run along, and its halos are not contiguous.
constexpr double cost_of_last_axis = 4;

Interval part_of(Interval all, std::int64_t index, std::int64_t count) {
  const std::int64_t start = all.length * index / count;
  return {all.start + start, all.length * (index + 1) / count - start};
}

/// The elements in the faces of one part, as a fraction of those in it.
double halo_cost(const Shape& grid, const Shape& counts) {
  double cost = 0;
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    const double weight = axis + 1 == grid.size() ? cost_of_last_axis : 1;
    if (counts[axis] > 1) cost += weight * static_cast<double>(counts[axis]) / static_cast<double>(grid[axis]);
  }
  return cost;
}

/// Tries every way to share `ranks` among the axes after those in `counts`. Of equals, it keeps the first.
void search(const Shape& grid, const Shape& asked, Shape& counts, std::int64_t ranks, std::optional<Shape>& best) {
  const std::size_t axis = counts.size();
  if (axis == grid.size()) {
    if (ranks == 1 && (!best || halo_cost(grid, counts) < halo_cost(grid, *best))) best = counts;
    return;
  }
  for (std::int64_t count = std::min(ranks, grid[axis]); count > 0; --count) {
    if (ranks % count != 0 || (!asked.empty() && asked[axis] != 0 && asked[axis] != count)) continue;
    counts.push_back(count);
    search(grid, asked, counts, ranks / count, best);
    counts.pop_back();
  }
}

}  // namespace

bool cuts(const Split& split, int axis) { return std::ranges::find(split, axis) != split.end(); }

bool is_cut(const Split& split) {
  return std::ranges::any_of(split, [](int axis) { return axis != uncut; });
}

Split Partition::natural_split(const Shape& shape) const {
  Split split = no_split();
  const auto extra = std::ssize(shape) - std::ssize(grid_);
  if (extra < 0 || ir::element_count(shape) == 0) return split;
  for (int along = 0; along < grid_.size(); ++along) {
    const int axis = along + static_cast<int>(extra);
    if (counts_[along] > 1 && shape[axis] != grid_[along] && shape[axis] != 1) return no_split();
    if (can_cut(shape, split, along, axis)) split[along] = axis;
  }
  return split;
}

bool Partition::can_cut(const Shape& shape, const Split& split, int along, int axis) const {
  std::int64_t parts = counts_[along];
  for (std::size_t other = 0; other < split.size(); ++other) parts *= split[other] == axis ? counts_[other] : 1;
  return counts_[along] > 1 && shape[axis] >= parts && ir::element_count(shape) > 0;
}

Box Partition::owned(const Shape& shape, const Split& split, int rank) const {
  Box box = whole(shape);
  std::int64_t stride = size();
  for (std::size_t along = 0; along < split.size(); ++along) {
    stride /= counts_[along];
    if (split[along] == uncut) continue;
    box[split[along]] = part_of(box[split[along]], rank / stride % counts_[along], counts_[along]);
  }
  return box;
}

int Partition::owner(const Shape& shape, const Split& split, const Box& box, int reader) const {
  Box left = whole(shape);
  std::int64_t stride = size();
  std::int64_t rank = 0;
  for (std::size_t along = 0; along < split.size(); ++along) {
    const std::int64_t count = counts_[along];
    stride /= count;
    std::int64_t index = reader / stride % count;
    if (const int axis = split[along]; axis != uncut) {
      index = ((box[axis].start - left[axis].start + 1) * count - 1) / left[axis].length;
      left[axis] = part_of(left[axis], index, count);
    }
    rank += index * stride;
  }
  return static_cast<int>(rank);
}

Shape choose_counts(const Shape& grid, const Shape& asked, int ranks) {
  if (!asked.empty() && asked.size() != grid.size()) {
    throw InputError(fmt::format("the grid {} has {} axes, but the parts {} are for {}", to_string(grid), grid.size(),
                                 to_string(asked), asked.size()));
  }
  std::optional<Shape> best;
  Shape counts;
  search(grid, asked, counts, ranks, best);
  if (best) return *best;
  throw InputError(fmt::format(
      "the grid {} cannot be cut for {} ranks{}: the parts along the axes must multiply to {}, and none may be empty",
      to_string(grid), ranks, asked.empty() ? "" : fmt::format(" in the parts {}, where 0 is free", to_string(asked)),
      ranks));
}

}  // namespace wholestep::passes
