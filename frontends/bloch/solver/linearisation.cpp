#include "frontends/bloch/solver/linearisation.h"

#include <wholestep/wholestep.h>

#include <algorithm>
#include <numbers>

namespace wholestep::bloch {
namespace {

constexpr std::int64_t strong_beams = 8;

/// (exp(x_a) - exp(x_b)) / (x_a - x_b).
Tensor exponential_slopes(const Tensor& exponents, const Tensor& exponentials) {
  const Tensor gaps = expand_dims(exponents, 1) - exponents;
  const Tensor size = square(real(gaps)) + square(imag(gaps));
  return where(size < 1e-4, (expand_dims(exponentials, 1) + exponentials) / 2,
               (expand_dims(exponentials, 1) - exponentials) * conj(gaps) / size);
}

}  // namespace

// With A = C diag(lambda) C^H, psi = C (exp(tau lambda) c), where c = C^H psi_0. Then
//
//   d psi_h = sum over a, p and q of C_ha conj(C_pa) dA_pq Z_qa,   Z_qa = sum over b of C_qb c_b G_ba,
//
// where G holds the divided differences of exp(tau lambda).
TiltDerivatives tilt_derivatives(const Specimen& specimen, const BeamSet& beams, const Tensor& chosen, bool absorbing) {
  const Label label("linearisation");
  const std::int64_t n = specimen.coupling.shape()[0];
  const StructureMatrix a = structure_matrix(specimen, beams, absorbing);
  const Tensor matrix = reshape(a.dense(), {n, n});
  const Tensor m = reshape(a.m, {n, 1});
  const auto [values, vectors] = eigh(matrix);
  const auto narrowed = [&](const Tensor& x) { return astype(x, m.dtype()); };
  const auto as_cotangent = [&](const Tensor& x) { return matrix.dtype() == m.dtype() ? real(x) : conj(x); };

  const Tensor between_waves = matmul(conj(transpose(vectors)), matmul(matrix, vectors));
  const Tensor is_diagonal = eye(n, DType::boolean);
  const Tensor lambda = absorbing ? sum(where(is_diagonal, between_waves, 0), 0) : values;
  const Tensor i_pi_over_k = std::complex<double>(0, 1) * narrowed(std::numbers::pi / beams.wavenumber);
  const Tensor tau = i_pi_over_k * narrowed(specimen.thickness);
  const Tensor c = sum(reshape(incident_wave(beams, m.dtype()), {n, 1}) * conj(vectors), 0);
  const Tensor phases = exp(tau * lambda);
  const Tensor transfers = expand_dims(tau * c, 1) * exponential_slopes(tau * lambda, phases);
  const Tensor mixed = sum(where(is_diagonal, 0, transpose(between_waves)) * transfers, 0);
  const Tensor psi = sum(vectors * (absorbing ? phases * c + mixed : phases * c), 1);
  const Tensor z = matmul(vectors, transfers);

  // The change of intensity h is the real part of the sum over a of readout_ah and the change of wave a.
  const Tensor own = transpose(take(vectors, chosen));
  const Tensor own_psi = take(psi, chosen);
  const Tensor weight = narrowed(beams.weights);
  const Tensor outgoing = 2 * weight * narrowed(specimen.fraction) * conj(own_psi);
  const Tensor readout = outgoing * own;
  const auto by_turn = [&](int axis) {
    const auto diagonal = [&](const Tensor& turn) {
      return structure_matrix({specimen.coupling, specimen.thickness, turn}, beams, false).diagonal;
    };
    const Tensor change = jvp(diagonal, specimen.turn, astype(arange(2) == axis, DType::float64)).second;
    return real(sum(expand_dims(sum(conj(vectors) * reshape(change, {n, 1}) * z, 0), 1) * readout, 0));
  };

  const Tensor strength = sum(square(real(vectors * c)) + square(imag(vectors * c)), 1);
  const Tensor strong = slice(argsort(strength, 0, /*descending=*/true), 0, 0, std::min(strong_beams, n));
  const Tensor is_strong = any(expand_dims(arange(n), 1) == strong, 1, true);
  return {
      .strong = strong,
      .from_strong = matmul(m * vectors, as_cotangent(expand_dims(take(m * z, strong), 2) * readout)),
      .into_own = where(is_strong, 0, m * transpose(take(m, chosen)) * as_cotangent(matmul(z, readout * conj(own)))),
      .by_mounting = astype(stack({real(outgoing * i_pi_over_k * sum(take(matrix, chosen) * psi, 1)), by_turn(0),
                                   by_turn(1), weight * real(own_psi * conj(own_psi))}),
                            DType::float64)};
}

}  // namespace wholestep::bloch
