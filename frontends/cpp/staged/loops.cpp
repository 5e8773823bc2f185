// A stage inside a function that is being compiled.

#include "frontends/cpp/staged/stage.h"
#include "frontends/cpp/trace.h"

namespace wholestep::staged {

Tensor Stage::State::record(const Tensor& shared, const Tensor& own, Location where) const {
  Tensor total = zeros(shape, dtype, where);
  for (const Tasks& loop : sorted_by_kind(ir::mapped(tasks, [](const Task& task) { return &task; }))) {
    const Tensor rows = Array({std::ssize(loop)}, ir::mapped(loop, [](const Task* task) { return task->row; }));
    const std::vector<Column> columns = Batch{loop, std::ssize(loop), common_among(loop)}.columns(where);
    const auto step = [&](const Tensor& nothing, const Tensor& index) {
      const detail::Leaves item = ir::mapped(columns, [&](const Column& column) {
        return column.common.empty() ? take(column.stacked[0], index, 0, Indices::clip) : column.common[0];
      });
      const Tensor row = take(rows, index, 0, Indices::clip);
      const Tensor term = loop.front()->code->function(shared, take(own, row, 0, Indices::clip), item);
      expect_row(term, where);
      return std::pair{nothing, term};
    };
    const Tensor terms = scan(std::ssize(loop), Tensor(0.0), step).second;
    total = total + segment_sum(terms, rows, shape.front(), 0, Indices::clip);
  }
  return total;
}

}  // namespace wholestep::staged
