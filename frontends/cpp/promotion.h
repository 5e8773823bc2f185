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

/// That of a sum or a product of many: int64 for bools and integers.
[[nodiscard]] inline DType total_dtype(DType dtype) { return ir::is_inexact(dtype) ? dtype : DType::int64; }

/// The distance from 1 to the next number of this real or complex type.
[[nodiscard]] double epsilon_of(DType dtype);

/// The operand in the given type, or in its own.
[[nodiscard]] Tensor as(const Operand& x, DType dtype);
[[nodiscard]] inline Tensor as(const Operand& x) { return as(x, x.tensor.dtype()); }

/// An op on the operands in their common type, and in the real or complex type nearest to that.
[[nodiscard]] Tensor apply_promoted(ir::Op op, std::initializer_list<Operand> operands);
[[nodiscard]] Tensor apply_inexact(ir::Op op, std::initializer_list<Operand> operands);

/// Refuses a complex operand, for a function that has no meaning for one.
void expect_real(const Operand& x, std::string_view function);

/// An integer as int64. Any other type is left for the op to refuse.
[[nodiscard]] Tensor as_index(const Operand& x);

}  // namespace wholestep::detail
