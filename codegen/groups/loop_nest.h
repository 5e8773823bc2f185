#pragma once

#include <functional>

#include "codegen/groups/group_memory.h"
#include "codegen/groups/tiling.h"

namespace wholestep::codegen {

/// Covers the elements of a shape with tiles, loops and lanes.
///
/// On the CPU a tile is a box of rows, and the innermost loop takes a vector at a time. On a GPU each lane has one
/// element, in row-major order.
class LoopNest {
 public:
  LoopNest(const ir::Group& group, const ir::Machine& machine, Shape shape, int lanes);
  /// All in one tile, whatever its coordinates.
  LoopNest(const Crew& crew, Shape shape);

  /// Makes each vector a tile.
  void take_single_vectors();

  [[nodiscard]] const Crew& crew() const { return tiling_.crew; }
  [[nodiscard]] Shape grid() const;

  using Body = std::function<void(const Indices& at, const Strip& strip)>;
  void emit(RoutineBuilder& builder, const Body& body) const;

  /// The elements that the lanes take at once.
  struct Position {
    Indices at;
    Strip strip;
  };
  /// All those of a tile, for code without loops. Empty if they are more than `most`, or lie in several rows.
  [[nodiscard]] std::vector<Position> unrolled(RoutineBuilder& builder, int most) const;

 private:
  [[nodiscard]] std::int64_t iterations(int axis) const;
  void loop_over(RoutineBuilder& builder, int axis, const RoutineBuilder::Body& body) const;
  void nest(RoutineBuilder& builder, int axis, Indices at, const Body& body) const;
  [[nodiscard]] Position flat(RoutineBuilder& builder) const;

  Shape shape_;
  bool flat_ = false;
  Tiling tiling_;
  /// The iterations that a tile takes of each axis.
  Shape tile_;
  /// Whether successive tiles follow the first axis, so that a stencil finds its earlier planes in the cache.
  bool in_columns_ = false;
};

/// Calls `body` with the coordinates of the routine's own tile. In a kernel of bands, each of which holds `band`
/// entries of the grid's first axis, it loops over all those in the routine's band.
void for_each_tile(RoutineBuilder& builder, const Shape& grid, std::int64_t band,
                   const std::function<void(const Indices&)>& body, Indices tile = {});

}  // namespace wholestep::codegen
