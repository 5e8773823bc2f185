#pragma once

#include <span>
#include <vector>

#include "tests/cuda/stand_in/module.h"

namespace wholestep::stand_in {

/// Visits 0 to count - 1, in either direction.
template <class Visit>
void in_order(std::size_t count, bool descending, Visit visit) {
  for (std::size_t step = 0; step < count; ++step) visit(descending ? count - 1 - step : step);
}

[[nodiscard]] inline std::size_t volume(Triple shape) { return std::size_t{shape.x} * shape.y * shape.z; }

[[nodiscard]] inline Triple position_in(Triple shape, std::size_t index) {
  return {static_cast<unsigned>(index % shape.x), static_cast<unsigned>(index / shape.x % shape.y),
          static_cast<unsigned>(index / shape.x / shape.y)};
}

/// Runs the threads of a block as far apart as CUDA allows, so that a missing barrier changes the answer: each thread
/// runs until it must wait, each warp runs to the barrier before the next starts, and the order turns at every barrier.
class Block {
 public:
  Block(const Kernel& kernel, Triple shape, void* const* arguments);
  ~Block();
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// Refuses threads that wait in different places. Those that have returned hold nobody up, as on a GPU.
  void run(bool descending);

  struct Thread;

 private:
  void run_without_fibers(bool descending);
  void run_to_barrier(bool descending);

  const Kernel& kernel_;
  void* const* arguments_;
  std::vector<Thread> threads_;
};

}  // namespace wholestep::stand_in
