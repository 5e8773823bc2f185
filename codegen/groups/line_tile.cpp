#include "codegen/groups/line_tile.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

/// Beyond this, the processor's own prefetching does as well.
constexpr std::int64_t longest_prefetched_line = 384;
/// About as many as a core can wait for at once.
constexpr std::int64_t cache_lines_in_burst = 16;

}  // namespace

bool LineTile::holds_rows() const {
  return !kernel_.machine().gpu && lane_axis_ >= 0 && group_.axis + 1 == group_.shape.size();
}

Strip LineTile::strip(RoutineBuilder& builder) const {
  if (lane_axis_ < 0) return {};
  return {builder.tile(lane_axis_) * builder.lanes(), group_.shape[lane_axis_]};
}

Indices LineTile::at(RoutineBuilder& builder, const Index& i) const {
  Indices indices;
  for (int axis = 0; axis < group_.shape.size(); ++axis) indices.push_back(builder.tile(axis));
  if (lane_axis_ >= 0) indices[lane_axis_] = strip(builder).first + builder.lane();
  indices[group_.axis] = i;
  return indices;
}

std::optional<BufferView> LineTile::direct_output(Value value) const {
  return holds_rows() ? std::nullopt : memory_.output(value);
}

std::optional<BufferView> LineTile::transposed_input(Value value) const {
  const Node& node = group_.graph.node(value);
  const int rank = node.type().rank();
  if (kernel_.machine().gpu || node.op != Op::permute || rank != group_.shape.size() || lane_axis_ != rank - 1 ||
      group_.axis != rank - 2 || with_extent(node.type().shape, group_.axis, 1) != group_.shape ||
      group_.is_root(value)) {
    return std::nullopt;
  }
  std::vector<int> axes = node.get<Permute>().axes;
  std::swap(axes[rank - 1], axes[rank - 2]);
  return std::ranges::is_sorted(axes) ? memory_.input(node.operands[0]) : std::nullopt;
}

Storage LineTile::scratch_for(Value value) {
  if (!scratch_.contains(value)) {
    const Type& type = group_.graph.type(value);
    scratch_[value] = kernel_.scratch(type.dtype, round_up(type.shape[group_.axis], kernel_.lanes()));
  }
  return scratch_.at(value);
}

std::optional<Id> LineTile::read(RoutineBuilder& builder, Value value, const Indices& where) {
  if (const std::optional<BufferView> input = memory_.input(value)) {
    const Shape& shape = input->buffer().type.shape;
    const bool own_rows = holds_rows() && shape.size() == group_.shape.size() &&
                          with_extent(shape, group_.axis, 1) == group_.shape && !builder.is_varying(where.back()) &&
                          where == at(builder, where.back());
    if (!own_rows) return input->load(builder, where, strip(builder));
    if (finished_.insert(value).second) transpose_rows(*input, scratch_for(value), Direction::in);
  }
  if (const std::optional<BufferView> rows = transposed_input(value);
      rows && !builder.is_varying(where[group_.axis]) && where == at(builder, where[group_.axis])) {
    if (finished_.insert(value).second) transpose_rows(*rows, scratch_for(value), Direction::in);
  } else if (rows) {
    return std::nullopt;
  }
  if (!finished_.contains(value)) return std::nullopt;
  if (const std::optional<BufferView> output = direct_output(value))
    return output->load(builder, where, strip(builder));
  return builder.load(scratch_for(value), in_scratch(builder, where[group_.axis]));
}

void LineTile::write(RoutineBuilder& builder, Value value, const Index& i, Id element) {
  if (const std::optional<BufferView> output = direct_output(value)) {
    output->store(builder, at(builder, i), strip(builder), element);
  } else {
    builder.store(scratch_for(value), in_scratch(builder, i), element);
  }
}

void LineTile::finish(Value value) {
  finished_.insert(value);
  const std::optional<BufferView> output = memory_.output(value);
  if (output && holds_rows()) transpose_rows(*output, scratch_for(value), Direction::out);
}

// An array that is cut into whole tiles is used by rows and by columns, so its lines pass from core to core.
void LineTile::prefetch() {
  std::set<Storage> seen;
  const auto consider = [&](const BufferView& view, bool to_write) {
    const auto& [type, depth, place, layout] = view.buffer();
    const bool in_whole_tiles = layout.whole_tiles && layout.block == kernel_.lanes() &&
                                type.rank() == group_.shape.size() && group_.axis + lane_axis_ + 3 == 2 * type.rank();
    if (in_whole_tiles && with_extent(type.shape, group_.axis, 1) == group_.shape &&
        type.shape[group_.axis] <= longest_prefetched_line && seen.insert(view.storage()).second) {
      prefetch(view, to_write);
    }
  };
  for (const Value result : group_.graph.results) consider(*memory_.output(result), true);
  for (const Value parameter : group_.graph.parameters) consider(*memory_.input(parameter), false);
}

void LineTile::prefetch(const BufferView& buffer, bool to_write) {
  const std::int64_t lanes = kernel_.lanes();
  const Type& type = buffer.buffer().type;
  const std::int64_t squares = ceil_div(type.shape[group_.axis], lanes);
  const std::int64_t cache_line = buffer_alignment / static_cast<std::int64_t>(itemsize(type.dtype));
  const std::int64_t bursts = std::min(squares, ceil_div(squares * lanes * lanes / cache_line, cache_lines_in_burst));
  for (std::int64_t burst = 0; burst < bursts; ++burst) {
    kernel_.prefetch([&](RoutineBuilder& b) {
      b.loop(burst * squares / bursts, (burst + 1) * squares / bursts, [&](const Index& square) {
        Indices corner = at(b, square * lanes);
        corner[lane_axis_] = strip(b).first;
        for (std::int64_t i = 0; i < lanes * lanes; i += cache_line)
          b.prefetch(buffer.storage(), buffer.offset(b, corner) + i, to_write);
      });
    });
  }
}

// Whole lanes x lanes tiles are transposed in registers. What is left at the ragged edges goes element by element.
void LineTile::transpose_rows(const BufferView& buffer, const Storage& scratch, Direction direction) {
  kernel_.routine([&](RoutineBuilder& b) {
    const int lanes = b.lanes();
    const auto& [type, depth, place, layout] = buffer.buffer();
    const int row_axis = holds_rows() ? lane_axis_ : group_.axis;
    const bool padded = layout.whole_tiles && layout.block == lanes && row_axis + 2 == type.rank();
    const std::int64_t length = type.shape.back();
    const std::int64_t tiles = padded ? ceil_div(length, lanes) : layout.block % lanes == 0 ? length / lanes : 0;
    const std::int64_t row_stride = layout.strides(type.shape)[row_axis];
    const Strip rows = strip(b);
    const Index row_count = padded ? lanes : clamped(b, Index(rows.extent) - rows.first, {0, lanes});
    const Index all_rows_exist = quotient(b, row_count, lanes);

    const auto offset = [&](const Index& row, const Index& column) {
      Indices indices = at(b, column);
      indices[row_axis] = rows.first + row;
      indices.back() = column;
      return buffer.offset(b, indices);
    };
    b.dynamic_loop(0, all_rows_exist * tiles, [&](const Index& tile) {
      const Index outside = offset(0, tile * lanes);
      const Index inside = tile * lanes * lanes;
      if (direction == Direction::in) return b.transpose(scratch, inside, lanes, buffer.storage(), outside, row_stride);
      b.transpose(buffer.storage(), outside, row_stride, scratch, inside, lanes);
    });
    b.dynamic_loop(all_rows_exist * tiles * lanes, length, [&](const Index& column) {
      b.dynamic_loop(0, row_count, [&](const Index& row) {
        const Index outside = offset(row, column);
        const Index inside = column * lanes + row;
        if (direction == Direction::in) return b.store(scratch, inside, b.load(buffer.storage(), outside));
        b.store(buffer.storage(), outside, b.load(scratch, inside));
      });
    });
  });
}

}  // namespace wholestep::codegen
