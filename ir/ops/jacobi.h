#pragma once

#include <complex>
#include <span>

namespace wholestep::ir {

/// The reference eigensolver, by Jacobi's rotations. Replaces a Hermitian matrix by the adjoint of its eigenvectors,
/// with the values in ascending order, and returns whether it converged. A real matrix stays real.
bool diagonalise(std::span<std::complex<double>> matrix, std::span<double> values);

}  // namespace wholestep::ir
