#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "tests/cuda/stand_in/module.h"

namespace wholestep::stand_in {

struct LaunchShape {
  Triple grid;
  Triple block;
  unsigned shared_bytes;
};

/// One call of a kernel, with its own copy of the arguments.
class Launch {
 public:
  /// Refuses whatever exceeds CUDA's documented limits.
  Launch(const std::shared_ptr<Kernel>& kernel, const LaunchShape& shape, void* const* arguments);

  /// Runs every block. A kernel that faults is abandoned and refused, rather than ending the process.
  void run();

 private:
  void copy_arguments(const KernelEntry& entry, void* const* arguments);

  std::weak_ptr<Kernel> kernel_;
  LaunchShape shape_;
  std::vector<std::byte> argument_bytes_;
  std::vector<std::size_t> argument_offsets_;
};

}  // namespace wholestep::stand_in
