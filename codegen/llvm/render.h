#pragma once

#include <string>
#include <vector>

#include "codegen/kernel_ir.h"
#include "codegen/llvm/target.h"

namespace wholestep::codegen::llvm {

/// LLVM assembly for a module, in units of bounded size that compile independently and link together.
/// The text holds numbers only: nothing that a user has named reaches it.
[[nodiscard]] std::vector<std::string> render(const Module& module, const Target& target);

}  // namespace wholestep::codegen::llvm
