#pragma once

#include <vector>

#include "passes/shard/box.h"

namespace wholestep::passes {

/// For each axis of the grid of ranks, the axis of a value that it cuts. Several may cut the same one, each the parts
/// of the one before. Along an axis that cuts none, the ranks hold copies.
using Split = std::vector<int>;
inline constexpr int uncut = -1;

[[nodiscard]] bool cuts(const Split& split, int axis);
[[nodiscard]] bool is_cut(const Split& split);

/// The ranks, as a row-major grid that is laid over the model's grid.
class Partition {
 public:
  Partition(Shape grid, Shape counts) : grid_(std::move(grid)), counts_(std::move(counts)) {}

  [[nodiscard]] const Shape& grid() const { return grid_; }
  /// The ranks along each axis.
  [[nodiscard]] const Shape& counts() const { return counts_; }
  [[nodiscard]] int size() const { return static_cast<int>(ir::element_count(counts_)); }

  [[nodiscard]] Split no_split() const { return Split(grid_.size(), uncut); }
  /// Cuts a value as the grid is cut, if along each axis that is cut it has the grid's extent, or 1.
  [[nodiscard]] Split natural_split(const Shape& shape) const;
  /// Whether every rank would still have some elements if axis `along` of the ranks also cut `axis`.
  [[nodiscard]] bool can_cut(const Shape& shape, const Split& split, int along, int axis) const;

  /// Parts differ in length by at most 1.
  [[nodiscard]] Box owned(const Shape& shape, const Split& split, int rank) const;
  /// The rank that owns the first element of a box. Of several, the one that is in line with `reader`.
  [[nodiscard]] int owner(const Shape& shape, const Split& split, const Box& box, int reader) const;

  friend bool operator==(const Partition&, const Partition&) = default;

 private:
  Shape grid_;
  Shape counts_;
};

/// The ranks along each axis: as `asked`, and where that is 0 or absent, so that halos are smallest.
/// Throws an InputError if there is no way.
[[nodiscard]] Shape choose_counts(const Shape& grid, const Shape& asked, int ranks);

}  // namespace wholestep::passes
