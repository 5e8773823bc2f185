#pragma once

#include <string>
#include <vector>

#include "codegen/cuda/target.h"
#include "codegen/kernel_ir.h"

namespace wholestep::codegen::cuda {

struct Source {
  /// CUDA C++ that includes nothing, and holds nothing that a user has named. Each unit compiles alone.
  std::vector<std::string> units;
  /// How each kernel of the module is launched.
  std::vector<ir::GpuKernel> kernels;
};

/// A tile is a block, with its scratch in shared memory and a barrier between its routines. Small tiles that need
/// neither share a block. Scratch that does not fit in shared memory goes to global memory.
[[nodiscard]] Source render(const Module& module, const Target& target);

}  // namespace wholestep::codegen::cuda
