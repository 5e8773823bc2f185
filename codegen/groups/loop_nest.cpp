#include "codegen/groups/loop_nest.h"

#include <bit>
#include <utility>

namespace wholestep::codegen {
namespace {

using namespace ir;

/// Enough vectors to repay a tile's set-up, and few enough for threads to share a small array.
constexpr std::int64_t least_tile_vectors = 64;
constexpr std::int64_t max_row_vectors = 256;
/// What a stencil may expect to find still in the second cache.
constexpr std::int64_t reused_bytes = 160 << 10;

}  // namespace

LoopNest::LoopNest(const Group& group, const Machine& machine, Shape shape, int lanes)
    : shape_(std::move(shape)), flat_(machine.gpu.has_value()), tile_(shape_.size(), 1) {
  if (flat_) {
    const auto threads = std::bit_ceil<std::uint64_t>(std::min<std::int64_t>(element_count(shape_), gpu_block_threads));
    tiling_ = {crew_of(group, machine, static_cast<int>(threads))};
    return;
  }
  tiling_ = vector_tiling(group, machine, shape_, lanes);
  const int lane_axis = tiling_.lane_axis;
  if (group.band_rows != 0) {
    for (int axis = 1; axis < shape_.size(); ++axis) tile_[axis] = iterations(axis);
    tile_[0] = group.band_rows / (lane_axis == 0 ? crew().lanes : 1);
    return;
  }
  if (lane_axis >= 0) tile_[lane_axis] = std::min(iterations(lane_axis), max_row_vectors);
  for (int axis = static_cast<int>(shape_.size()); axis-- > 0;) {
    if (axis == lane_axis) continue;
    const std::int64_t wanted = ceil_div(least_tile_vectors, element_count(tile_));
    tile_[axis] = ceil_div(shape_[axis], std::max<std::int64_t>(1, shape_[axis] / wanted));
  }
  if (shape_.size() < 3 || lane_axis < 2 || group.rows_spanned() < 3) return;
  const std::int64_t bytes_per_row =
      group.rows_spanned() * element_count(after(shape_, 2)) * (machine.vector_bytes / group.lanes(machine));
  const std::int64_t rows = std::max(2 * group.rows_spanned() - 2, reused_bytes / bytes_per_row);
  if (2 * rows > shape_[1]) return;
  tile_[1] = ceil_div(shape_[1], round_up(ceil_div(shape_[1], rows), 2));
  for (int axis = 2; axis < shape_.size(); ++axis) tile_[axis] = iterations(axis);
  in_columns_ = true;
}

LoopNest::LoopNest(const Crew& crew, Shape shape)
    : shape_(std::move(shape)), tiling_{crew, lane_axis_of(shape_, crew.lanes)}, tile_(shape_) {}

void LoopNest::take_single_vectors() { std::ranges::fill(tile_, 1); }

std::int64_t LoopNest::iterations(int axis) const {
  return axis == tiling_.lane_axis ? ceil_div(shape_[axis], crew().lanes) : shape_[axis];
}

Shape LoopNest::grid() const {
  if (flat_) return {ceil_div(element_count(shape_), crew().lanes)};
  Shape grid;
  for (int axis = 0; axis < shape_.size(); ++axis) grid.push_back(ceil_div(iterations(axis), tile_[axis]));
  if (in_columns_) std::swap(grid[0], grid[1]);
  return grid;
}

void LoopNest::emit(RoutineBuilder& builder, const Body& body) const {
  if (!flat_) return nest(builder, 0, Indices(shape_.size()), body);
  const auto [at, strip] = flat(builder);
  body(at, strip);
}

std::vector<LoopNest::Position> LoopNest::unrolled(RoutineBuilder& builder, int most) const {
  if (flat_) return {flat(builder)};
  const int axis = tiling_.lane_axis;
  if (axis < 0) return {{Indices(shape_.size()), {}}};
  if (element_count(tile_) == 1) {
    Position one{Indices(), {builder.tile(axis) * builder.lanes(), shape_[axis]}};
    for (int each = 0; each < shape_.size(); ++each)
      one.at.push_back(each == axis ? one.strip.first + builder.lane() : builder.tile(each));
    return {one};
  }
  if (element_count(shape_) != shape_[axis] || iterations(axis) > most) return {};
  std::vector<Position> positions;
  for (std::int64_t first = 0; first < shape_[axis]; first += builder.lanes()) {
    positions.push_back({Indices(shape_.size()), {first, shape_[axis]}});
    positions.back().at[axis] = Index(first) + builder.lane();
  }
  return positions;
}

// The loop is over the whole axis, of which the tile takes a window, so that it can be split at boundaries.
void LoopNest::loop_over(RoutineBuilder& builder, int axis, const RoutineBuilder::Body& body) const {
  std::optional<RoutineBuilder::Window> window;
  if (tile_[axis] < iterations(axis))
    window = {builder.tile(in_columns_ && axis < 2 ? 1 - axis : axis) * tile_[axis], tile_[axis]};
  builder.loop(0, iterations(axis), body, window);
}

void LoopNest::nest(RoutineBuilder& builder, int axis, Indices at, const Body& body) const {
  const int lane_axis = tiling_.lane_axis;
  if (axis == lane_axis) return nest(builder, axis + 1, std::move(at), body);
  if (axis < at.size()) {
    return loop_over(builder, axis, [&](const Index& i) {
      at[axis] = i;
      nest(builder, axis + 1, at, body);
    });
  }
  if (lane_axis < 0) return body(at, {});
  loop_over(builder, lane_axis, [&](const Index& vector) {
    const Strip strip{vector * builder.lanes(), shape_[lane_axis]};
    at[lane_axis] = strip.first + builder.lane();
    body(at, strip);
  });
}

LoopNest::Position LoopNest::flat(RoutineBuilder& builder) const {
  const Strip strip{builder.tile(0) * builder.lanes(), element_count(shape_)};
  Indices at(shape_.size());
  Index rest = strip.first + builder.lane();
  for (std::size_t axis = at.size(); axis-- > 1; rest = quotient(builder, rest, shape_[axis])) {
    at[axis] = remainder(builder, rest, shape_[axis]);
  }
  if (!at.empty()) at[0] = rest;
  return {at, strip};
}

void for_each_tile(RoutineBuilder& builder, const Shape& grid, std::int64_t band,
                   const std::function<void(const Indices&)>& body, Indices tile) {
  const auto axis = static_cast<int>(tile.size());
  if (axis == grid.size()) return body(tile);
  const auto go_on = [&](const Index& i) { for_each_tile(builder, grid, band, body, joined(tile, Indices{i})); };
  if (band == 0) return go_on(builder.tile(axis));
  builder.loop(0, grid[axis], go_on,
               axis == 0 ? std::optional(RoutineBuilder::Window{builder.tile(0) * band, band}) : std::nullopt);
}

}  // namespace wholestep::codegen
