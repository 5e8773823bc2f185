#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codegen/llvm/target.h"
#include "ir/schedule.h"

namespace wholestep::codegen::llvm {

/// Optimises units of LLVM assembly and turns each into a relocatable object, on up to `threads` threads.
[[nodiscard]] std::vector<std::string> compile_units(const std::vector<std::string>& units, const Target& target,
                                                     int threads);

struct LoadedCode {
  std::vector<ir::KernelFunction> kernels;
  /// The functions may be called for as long as this is held.
  std::shared_ptr<void> owner;
};

/// Links objects into this process with ORC. The loader does not notice damage: check the bytes first.
[[nodiscard]] LoadedCode load_objects(const std::vector<std::string>& objects, int kernel_count);

}  // namespace wholestep::codegen::llvm
