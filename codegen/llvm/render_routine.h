#pragma once

#include "codegen/kernel_ir.h"
#include "codegen/llvm/target.h"
#include "codegen/llvm/writer.h"

namespace wholestep::codegen::llvm {

/// Writes the body of a function whose parameters are %slot0, %slot1, ... and %tile0, %tile1, ...
void write_routine(Writer& writer, const Target& target, const Routine& routine);

}  // namespace wholestep::codegen::llvm
