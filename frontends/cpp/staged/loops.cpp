// A stage inside a function that is being compiled.

#include <algorithm>

#include "frontends/cpp/staged/stage.h"
#include "frontends/cpp/trace.h"

namespace wholestep::staged {
namespace {

/// Tasks of one piece, with items of one type.
using Loop = std::vector<const Task*>;

std::vector<Loop> loops_of(const std::vector<Task>& tasks) {
  using wholestep::detail::types_of;
  std::vector<Loop> loops;
  for (const Task& task : tasks) {
    const auto suits = [&](const Loop& loop) {
      return loop.front()->code == task.code && types_of(loop.front()->item) == types_of(task.item);
    };
    const auto found = std::ranges::find_if(loops, suits);
    (found == loops.end() ? loops.emplace_back() : *found).push_back(&task);
  }
  return loops;
}

/// One tensor of the item of the loop's task at an index. If all have the same one, it is not copied.
Tensor leaf_at(const Loop& loop, std::size_t leaf, const Tensor& index, Location where) {
  const Tensor& first = loop.front()->item[leaf];
  if (std::ranges::all_of(loop, [&](const Task* task) { return task->item[leaf].state() == first.state(); }))
    return first;
  Array all = Array::unfilled(first.dtype(), ir::joined(Shape{std::ssize(loop)}, first.shape()));
  auto next = all.bytes().begin();
  for (const Task* task : loop) next = std::ranges::copy(task->item[leaf].array(where).bytes(), next).out;
  return take(std::move(all), index, 0, Indices::clip);
}

}  // namespace

Tensor Stage::State::record(const Tensor& shared, const Tensor& own, Location where) const {
  Tensor total = zeros(shape, dtype, where);
  for (const Loop& loop : loops_of(tasks)) {
    const Tensor rows = Array({std::ssize(loop)}, ir::mapped(loop, [](const Task* task) { return task->row; }));
    const auto step = [&](const Tensor& nothing, const Tensor& index) {
      detail::Leaves item;
      while (item.size() < loop.front()->item.size()) item.push_back(leaf_at(loop, item.size(), index, where));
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
