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

/// The natural logarithm, within one unit in the last place, as straight-line code. A library's routine of that
/// accuracy takes several times as long, and calling it costs the kernel all its registers.
[[nodiscard]] Operand write_logarithm(Writer& w, const Operand& x, bool has_fma);

}  // namespace wholestep::codegen::llvm
