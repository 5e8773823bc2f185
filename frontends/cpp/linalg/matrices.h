#pragma once

#include <wholestep/linalg.h>
#include <wholestep/ops.h>

#include <string_view>

// What the matrix functions share.

namespace wholestep::detail {

/// The operand in a real or complex type. Anything but square matrices is an error.
[[nodiscard]] Tensor square_matrices(const Operand& a, std::string_view function);

[[nodiscard]] inline Tensor adjoint(const Tensor& a) { return matrix_transpose(conj(a)); }
[[nodiscard]] inline Tensor hermitian_part(const Tensor& a) { return 0.5 * (a + adjoint(a)); }
[[nodiscard]] Tensor on_diagonal(std::int64_t n);
[[nodiscard]] Tensor diagonal_of(const Tensor& a);

}  // namespace wholestep::detail
