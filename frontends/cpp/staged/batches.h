#pragma once

#include <wholestep/staged.h>

#include <map>
#include <semaphore>

#include "ir/fork.h"

// One task would leave most of a GPU idle, so there the tasks of a piece run many at once, as one vmap.

namespace wholestep::staged {

using Tasks = std::vector<const Task*>;

/// Those of each piece and type of item, in the order of their first tasks.
[[nodiscard]] std::vector<Tasks> sorted_by_kind(const Tasks& tasks);

/// For each tensor of their items: whether all have the same one, and it has at least so many bytes.
[[nodiscard]] std::vector<bool> common_among(const Tasks& kind, std::int64_t least_bytes = 0);

/// One tensor of several items. Just one of the two lists has it.
struct Column {
  /// If all have the same one.
  detail::Leaves common;
  detail::Leaves stacked;
};

struct Batch {
  Tasks tasks;
  /// Of its program. It is one of a few, so that few are compiled. On the CPU a task runs alone.
  std::int64_t size = 1;
  std::vector<bool> common;

  /// Stacks are filled up with the last task's tensors.
  [[nodiscard]] std::vector<Column> columns(Location where = {}) const;
};

/// A function of one task, and its pullback, as programs for batches.
class BatchedCode {
 public:
  BatchedCode(const detail::Function& function, const CompileOptions& options);
  /// Another function is differentiated.
  BatchedCode(const BatchedCode& other, const detail::Function& differentiated);

  [[nodiscard]] std::int64_t batch_size(const Tasks& kind, const std::vector<bool>& common, const Tensor& shared,
                                        const Array& own) const;
  /// With a first axis for the tasks.
  [[nodiscard]] Array run(const Batch& batch, const Tensor& shared, const Array& own) const;
  /// By the shared tensor for all the tasks together, and by their own ones with a first axis for the tasks.
  [[nodiscard]] std::pair<Array, Array> pull_back(const Batch& batch, const Tensor& shared, const Array& own,
                                                  const Array& cotangent) const;

  [[nodiscard]] Report report(bool of_derivative) const { return of_derivative ? pullback_.report() : all_.report(); }

 private:
  using Columns = std::vector<Column>;

  /// Compiles, and then waits for a turn to run.
  auto call(const auto& program, const auto&... arguments) const;

  detail::Function function_;
  CompileOptions options_;
  Program<std::function<Tensor(const Tensor&, const Tensor&, const Columns&)>> all_;
  Program<std::function<std::pair<Tensor, Tensor>(const Tensor&, const Tensor&, const Columns&, const Tensor&)>>
      pullback_;
  /// Each call that overlaps others has memory of its own on the card, and keeps it.
  mutable std::counting_semaphore<> turns_{2};
  mutable ir::ForkSafeMutex mutex_;
  /// Of the largest tensor that one task makes, by the types of its arguments.
  mutable std::map<std::string, std::int64_t> bytes_;
};

/// In the order of their first tasks.
[[nodiscard]] std::vector<Batch> batches_of(const Tasks& tasks, const Tensor& shared, const Array& own);

}  // namespace wholestep::staged
