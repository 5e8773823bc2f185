#pragma once

#include <string>
#include <vector>

#include "codegen/llvm/target.h"
#include "ir/schedule.h"

namespace wholestep::codegen::llvm {

/// Optimises units of LLVM assembly and turns each into a relocatable object, on up to `threads` threads.
[[nodiscard]] std::vector<std::string> compile_units(const std::vector<std::string>& units, const Target& target,
                                                     int threads);

/// Links objects into this process with ORC. The loader does not notice damage: check the bytes first.
[[nodiscard]] ir::LoadedCode load_objects(const std::vector<std::string>& objects, int kernel_count);

}  // namespace wholestep::codegen::llvm
