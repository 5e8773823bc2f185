#include "frontends/cpp/staged/batches.h"

#include <wholestep/derivatives.h>
#include <wholestep/vmap.h>

#include <algorithm>
#include <mutex>

#include "frontends/cpp/staged/stage.h"
#include "frontends/cpp/trace.h"

namespace wholestep::staged {
namespace {

using wholestep::detail::types_of;

/// For the largest tensor of a batch. It then stays in the second cache of a large card, and fills it with work.
constexpr std::int64_t most_batch_bytes = 32 << 20;
constexpr std::int64_t most_batch_size = 256;
constexpr std::int64_t size_ratio = 4;
/// Smaller tensors are stacked regardless, so that a program does not depend on which happen to be the same.
constexpr std::int64_t least_unstacked_bytes = 32 << 10;

Array stacked(const Tasks& tasks, std::int64_t size, const ir::Type& type, const auto& bytes_of) {
  Array all = Array::unfilled(type.dtype, ir::joined(Shape{size}, type.shape));
  auto next = all.bytes().begin();
  for (std::int64_t i = 0; i < size; ++i)
    next = std::ranges::copy(bytes_of(*tasks[std::min(i, std::ssize(tasks) - 1)]), next).out;
  return all;
}

Array rows_for(const Batch& batch, const Array& whole) {
  return stacked(batch.tasks, batch.size, row_type(whole),
                 [&](const Task& task) { return bytes_of_row(whole, task.row); });
}

auto over_batch(detail::Function function) {
  return [function = std::move(function)](const Tensor& shared, const Tensor& own, const std::vector<Column>& columns) {
    const auto one = [&](const Tensor& row, const std::vector<detail::Leaves>& stacks) {
      detail::Leaves item;
      for (const Column& column : columns)
        item.push_back(column.common.empty() ? stacks[item.size()][0] : column.common[0]);
      return function(shared, row, item);
    };
    return vmap(one)(own, ir::mapped(columns, std::mem_fn(&Column::stacked)));
  };
}

auto pullback_over_batch(const detail::Function& function) {
  return [all = over_batch(function)](const Tensor& shared, const Tensor& own, const std::vector<Column>& columns,
                                      const Tensor& cotangent) {
    const auto of_both = [&](const Cotangents& x) { return all(x.first, x.second, columns); };
    return wholestep::vjp(of_both, std::pair{shared, own}).second(cotangent);
  };
}

/// Leaves out what it is given, which is not made for each task.
std::int64_t largest_bytes(const ir::Graph& graph) {
  std::int64_t bytes = 1;
  for (const ir::Node& node : graph.nodes) {
    if (node.op == ir::Op::parameter || node.op == ir::Op::reshape || node.op == ir::Op::broadcast) continue;
    for (const ir::Type& type : node.types) bytes = std::max(bytes, type.bytes());
    for (const ir::Region& region : node.regions) bytes = std::max(bytes, largest_bytes(*region));
  }
  return bytes;
}

}  // namespace

std::vector<Tasks> sorted_by_kind(const Tasks& tasks) {
  std::vector<Tasks> kinds;
  for (const Task* task : tasks) {
    const auto suits = [&](const Tasks& kind) {
      return kind.front()->code == task->code && types_of(kind.front()->item) == types_of(task->item);
    };
    const auto found = std::ranges::find_if(kinds, suits);
    (found == kinds.end() ? kinds.emplace_back() : *found).push_back(task);
  }
  return kinds;
}

std::vector<bool> common_among(const Tasks& kind, std::int64_t least_bytes) {
  std::vector<bool> common;
  for (const Tensor& first : kind.front()->item) {
    const auto is_first = [&](const Task* task) { return task->item[common.size()].state() == first.state(); };
    common.push_back(first.state()->type.bytes() >= least_bytes && std::ranges::all_of(kind, is_first));
  }
  return common;
}

std::vector<Column> Batch::columns(Location where) const {
  std::vector<Column> all;
  for (const Tensor& first : tasks.front()->item) {
    const auto bytes_of = [&](const Task& task) { return task.item[all.size()].array(where).bytes(); };
    all.push_back(common[all.size()] ? Column{{first}, {}}
                                     : Column{{}, {stacked(tasks, size, first.state()->type, bytes_of)}});
  }
  return all;
}

BatchedCode::BatchedCode(const detail::Function& function, const CompileOptions& options)
    : function_(function),
      options_(options),
      all_(over_batch(function), options),
      pullback_(pullback_over_batch(function), options) {}

BatchedCode::BatchedCode(const BatchedCode& other, const detail::Function& differentiated)
    : function_(other.function_),
      options_(other.options_),
      all_(other.all_),
      pullback_(pullback_over_batch(differentiated), options_) {}

auto BatchedCode::call(const auto& program, const auto&... arguments) const {
  program.prepare(arguments...);
  turns_.acquire();
  const auto release = [](std::counting_semaphore<>* turns) { turns->release(); };
  const std::unique_ptr<std::counting_semaphore<>, decltype(release)> turn(&turns_, release);
  return program(arguments...);
}

std::int64_t BatchedCode::batch_size(const Tasks& kind, const std::vector<bool>& common, const Tensor& shared,
                                     const Array& own) const {
  const Task& task = *kind.front();
  const std::vector<ir::Type> types = ir::joined(std::vector{shared.state()->type, row_type(own)}, types_of(task.item));
  std::string key;
  for (const ir::Type& type : types) key += to_string(type);
  const std::scoped_lock lock(mutex_);
  std::int64_t& bytes = bytes_[key];
  if (bytes == 0) {
    const auto one = [&](const detail::Leaves& in) {
      return detail::Leaves{function_(in[0], in[1], ir::after(in, 2))};
    };
    bytes = largest_bytes(wholestep::detail::record(types, one, {}).graph);
  }
  std::int64_t largest = std::max(bytes, row_type(own).bytes());
  for (std::size_t leaf = 0; leaf < common.size(); ++leaf) {
    if (!common[leaf]) largest = std::max(largest, task.item[leaf].state()->type.bytes());
  }
  std::int64_t size = 1;
  while (size < std::min(std::ssize(kind), most_batch_size) && size_ratio * size * largest <= most_batch_bytes)
    size *= size_ratio;
  return size;
}

Array BatchedCode::run(const Batch& batch, const Tensor& shared, const Array& own) const {
  return call(all_, shared, Tensor(rows_for(batch, own)), batch.columns()).array();
}

std::pair<Array, Array> BatchedCode::pull_back(const Batch& batch, const Tensor& shared, const Array& own,
                                               const Array& cotangent) const {
  Array seeds = rows_for(batch, cotangent);
  std::ranges::fill(seeds.bytes().subspan(batch.tasks.size() * row_type(cotangent).bytes()), std::byte{});
  const auto [by_shared, by_own] =
      call(pullback_, shared, Tensor(rows_for(batch, own)), batch.columns(), Tensor(std::move(seeds)));
  return {by_shared.array(), by_own.array()};
}

std::vector<Batch> batches_of(const Tasks& tasks, const Tensor& shared, const Array& own) {
  std::vector<Batch> batches;
  Tasks on_gpu;
  for (const Task* task : tasks) {
    if (task->code->batched) {
      on_gpu.push_back(task);
    } else {
      batches.push_back({{task}});
    }
  }
  for (const Tasks& kind : sorted_by_kind(on_gpu)) {
    const std::vector<bool> common = common_among(kind, least_unstacked_bytes);
    const std::int64_t size = kind[0]->code->batched->batch_size(kind, common, shared, own);
    for (std::int64_t first = 0; first < std::ssize(kind); first += size)
      batches.push_back(
          {{kind.begin() + first, kind.begin() + std::min(first + size, std::ssize(kind))}, size, common});
  }
  std::ranges::sort(batches, {}, [](const Batch& batch) { return batch.tasks.front(); });
  return batches;
}

}  // namespace wholestep::staged
