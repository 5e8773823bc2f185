#pragma once

#include <functional>
#include <vector>

#include "codegen/kernel_builder.h"

namespace wholestep::codegen::fft {

/// Entry i of the operand: one value if it is real, and two if it is complex.
using Load = std::function<std::vector<Id>(RoutineBuilder&, const Index& i)>;
/// Takes entry i of the result, likewise.
using Store = std::function<void(RoutineBuilder&, const Index& i, const std::vector<Id>&)>;

/// Adds the routines of one FFT op to a kernel, with a different line in each lane. The code of `load` goes into the
/// first of them and that of `store` into the last. Modes outside the op's band are neither loaded nor computed.
void emit_transform(KernelBuilder& kernel, const ir::Fft& fft, DType dtype, const Load& load, const Store& store);

}  // namespace wholestep::codegen::fft
