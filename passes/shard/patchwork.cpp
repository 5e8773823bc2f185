#include "passes/shard/patchwork.h"

namespace wholestep::passes {

using namespace ir;

Patchwork::Patchwork(const SplitGraph& whole, Value value, const Box& box, int reader) : cells_{{box}} {
  const Shape& shape = whole.graph.type(value).shape;
  const auto owner_of = [&](const Box& part) {
    return whole.shard.partition.owner(shape, whole.splits[value].split, part, reader);
  };
  for (int axis = 0; axis < shape.size(); ++axis) {
    std::vector<Interval> stretches;
    for (Interval rest : unwrapped(box[axis], shape[axis])) {
      while (rest.length > 0) {
        stretches.push_back(intersection(rest, whole.owned(value, owner_of(with_interval(box, axis, rest)))[axis]));
        rest = {stretches.back().end(), rest.length - stretches.back().length};
      }
    }
    std::vector<Cell> finer;
    for (const Cell& cell : cells_) {
      for (const Interval stretch : stretches) finer.push_back({with_interval(cell.box, axis, stretch)});
    }
    cells_ = std::move(finer);
    counts_.push_back(stretches.size());
  }
  for (Cell& cell : cells_) cell.owner = owner_of(cell.box);
}

Value Patchwork::join(Builder& builder, Values cells) const {
  for (int axis = static_cast<int>(counts_.size()); axis-- > 0;) {
    if (counts_[axis] == 1) continue;
    Values rows;
    for (; !cells.empty(); cells = after(cells, counts_[axis]))
      rows.push_back(builder.add(Op::concatenate, first(cells, counts_[axis]), Along{axis}));
    cells = std::move(rows);
  }
  return cells[0];
}

}  // namespace wholestep::passes
