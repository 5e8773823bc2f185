#pragma once

// From LLVM assembly to object code, which is loaded here or linked for an export.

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

/// Makes one shared object of some object files, with the system's linker. It depends on SLEEF only if they call it.
/// Throws an InputError if there is no linker.
[[nodiscard]] std::string link_shared_object(const std::vector<std::string>& objects);

}  // namespace wholestep::codegen::llvm
