#pragma once

#include <string>
#include <vector>

namespace wholestep::codegen::llvm {

/// Makes one shared object of some object files, with the system's linker. It depends on SLEEF only if they call it.
/// Throws an InputError if there is no linker.
[[nodiscard]] std::string link_shared_object(const std::vector<std::string>& objects);

}  // namespace wholestep::codegen::llvm
