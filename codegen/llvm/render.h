#pragma once

#include <string>
#include <vector>

#include "codegen/kernel_ir.h"
#include "codegen/llvm/target.h"

namespace wholestep::codegen::llvm {

/// The symbol of a kernel's entry point, an ir::KernelFunction.
[[nodiscard]] std::string kernel_symbol(int kernel);

/// LLVM assembly for a module, in units of bounded size that compile independently and link together.
/// The text holds numbers only: nothing that a user has named reaches it.
[[nodiscard]] std::vector<std::string> render(const Module& module, const Target& target);

}  // namespace wholestep::codegen::llvm
