#pragma once

#include "codegen/kernel_ir.h"
#include "codegen/llvm/target.h"
#include "codegen/llvm/writer.h"
#include "ir/op.h"

namespace wholestep::codegen::llvm {

/// Writes the body of a function whose parameters are %slot0, %slot1, ... and %tile0, %tile1, ...
void write_routine(Writer& writer, const Target& target, const Routine& routine);

/// Writes one elementwise op on operands that have equal numbers of lanes. No fast-math flag is ever set.
Operand write_arithmetic(Writer& writer, const Target& target, ir::Op op, const std::vector<Operand>& operands,
                         DType result);

/// The same for exp, log and the like, which are within about two units in the last place.
Operand write_elementary_function(Writer& w, const Target& target, ir::Op op, const std::vector<Operand>& operands);

}  // namespace wholestep::codegen::llvm
