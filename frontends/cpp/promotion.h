#pragma once

#include <wholestep/tensor.h>

#include <span>

#include "frontends/cpp/trace.h"

namespace wholestep::detail {

/// NumPy's common type. A literal raises the kind of the result, from bool to integer to real to complex, but never
/// its precision.
[[nodiscard]] DType common_dtype(std::span<const Operand> operands);

/// The type itself if it is real or complex, and otherwise float64.
[[nodiscard]] DType inexact(DType dtype);

/// The distance from 1 to the next number of this real or complex type.
[[nodiscard]] double epsilon_of(DType dtype);

/// The operand in the given type, or in its own.
[[nodiscard]] Tensor as(const Operand& x, DType dtype);
[[nodiscard]] inline Tensor as(const Operand& x) { return as(x, x.tensor.dtype()); }

/// An integer as int64. Any other type is left for the op to refuse.
[[nodiscard]] Tensor as_index(const Operand& x);

}  // namespace wholestep::detail
