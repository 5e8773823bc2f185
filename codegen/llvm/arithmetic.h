#pragma once

#include "codegen/llvm/target.h"
#include "codegen/llvm/writer.h"
#include "ir/op.h"

namespace wholestep::codegen::llvm {

/// Writes one elementwise op on operands that have equal numbers of lanes. No fast-math flag is ever set.
Operand write_arithmetic(Writer& writer, const Target& target, ir::Op op, const std::vector<Operand>& operands,
                         DType result);

}  // namespace wholestep::codegen::llvm
