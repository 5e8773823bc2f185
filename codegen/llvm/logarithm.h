#pragma once

#include "codegen/llvm/writer.h"

namespace wholestep::codegen::llvm {

/// The natural logarithm, within one unit in the last place, as straight-line code. A library's routine of that
/// accuracy takes several times as long, and calling it costs the kernel all its registers.
[[nodiscard]] Operand write_logarithm(Writer& w, const Operand& x, bool has_fma);

}  // namespace wholestep::codegen::llvm
