#pragma once

#include <functional>

#include "ir/schedule.h"
#include "runtime/cuda/steering.h"

namespace wholestep::runtime::cuda {

/// A block of a schedule as a CUDA graph, whose loops and branches are conditional nodes.
class Graph {
 public:
  /// What a graph needs of its program.
  struct Program {
    Handle stream = nullptr;
    /// Puts a launch on the stream.
    std::function<void(int launch)> launch;
    std::function<Locator(int buffer)> locate;
    /// Null if no block has more than launches.
    const Steering* steering = nullptr;
  };

  Graph(const ir::Block& block, const Program& program);

  void launch(Handle stream) const;

 private:
  Owned definition_;
  Owned executable_;
};

}  // namespace wholestep::runtime::cuda
