#include "frontends/bloch/solver/propagation.h"

#include <wholestep/wholestep.h>

#include <numbers>

namespace wholestep::bloch {
namespace {

constexpr std::complex<double> i_pi(0, std::numbers::pi);

/// As `turned` does.
Tensor rotation_by(const Tensor& turn) {
  const Tensor angles = std::numbers::pi / 180 * turn;
  const auto about = [&](int axis) {
    const Tensor angle = slice(angles, 0, axis, axis + 1);
    const Tensor row = expand_dims(arange(3) - axis + 3, 1) % 3;
    const Tensor column = transpose(row);
    return where((row == 0) | (column == 0), astype(row == column, DType::float64),
                 where(row == column, cos(angle), (row - column) * sin(angle)));
  };
  return matmul(about(0), about(1));
}

Tensor squared_modulus(const Tensor& z) { return square(real(z)) + square(imag(z)); }

/// A bound on the greatest eigenvalue of a Hermitian matrix of the same form as `a`, from the moduli of its couplings.
///
/// Gershgorin's discs hold for any positive weights on the beams. Those of first-order perturbation theory discount the
/// beams that are far from the top, which leaves about a third of what equal weights add to the diagonal.
Tensor top_of_spectrum(const StructureMatrix& a, const Tensor& moduli, const Tensor& diagonal) {
  const auto radii = [&](const Tensor& weights) { return a.m * matmul(a.m * weights, moduli) / weights; };
  const Tensor plain = radii(ones(diagonal.shape(), diagonal.dtype()));
  const Tensor gaps = max(diagonal, 1, true) - diagonal + max(plain) / 4;
  const Tensor weighted = diagonal + radii(1 / gaps);
  return minimum(max(diagonal + plain), max(where(isfinite(weighted), weighted, diagonal + plain)));
}

std::pair<Tensor, Tensor> spectrum_of(const StructureMatrix& a, const Tensor& coupling, const Tensor& diagonal) {
  const Tensor moduli = sqrt(squared_modulus(coupling));
  return {-top_of_spectrum(a, moduli, -diagonal), top_of_spectrum(a, moduli, diagonal)};
}

NumericalRange numerical_range(const StructureMatrix& a, bool absorbing) {
  const Label label("spectral bounds");
  const Tensor loss = absorbing ? (a.coupling - conj(matrix_transpose(a.coupling))) / 2 : zeros_like(a.coupling);
  const auto [left, right] = spectrum_of(a, a.coupling - loss, real(a.diagonal));
  if (!absorbing) return {left, right};
  const auto [bottom, top] = spectrum_of(a, loss, imag(a.diagonal));
  return {left, right, bottom, top};
}

struct Wave {
  Tensor psi;
  Tensor slope;
  Tensor time;
};

// The first derivative by the time is A psi, which costs one product and not a sum over every term.
Tensor by_series(const StructureMatrix& a, const Tensor& incident, const Tensor& time, const Propagation& how) {
  ExponentialOptions options{.tolerance = how.tolerance, .max_terms = how.max_terms, .check_range = false};
  if (!how.absorbing) options.max_steps = 1;
  const LinearOperator action{a, numerical_range(stop_gradient(a), how.absorbing)};
  const Tensor psi = expm_multiply(action, incident, stop_gradient(time), options);
  const auto change = [](const Wave& at, const Tensor&, const Wave& by) { return by.psi + by.time * at.slope; };
  const Tensor times = astype(time.ndim() == 0 ? time : reshape(time, {-1, 1, 1}), psi.dtype());
  return custom_jvp([](const Wave& at) { return at.psi; }, change)(Wave{psi, a(psi), times});
}

Tensor by_eigenvectors(const StructureMatrix& a, const Tensor& incident, const Tensor& time) {
  const auto phase = [&](const Tensor& lambda) {
    const Tensor factor = exp((time.ndim() == 0 ? time : reshape(time, {-1, 1, 1})) * lambda);
    return astype(factor, complex(lambda, lambda).dtype());
  };
  return sum(matrix_function(a.dense(), phase, expand_dims(incident, 2)), -1);
}

}  // namespace

Tensor places_of_couplings(const BlockTensors& block) {
  const Label label("couplings");
  const Tensor differences = expand_dims(block.keys + block.entries.size() / 2, 1) - block.keys;
  return block.first_entry + take(block.entries, differences, 0, Indices::clip);
}

Specimen specimen_of(const Tensor& u, const Tensor& mounting, const BlockTensors& block, DType dtype) {
  const bool is_real = dtype == DType::float32 || dtype == DType::float64;
  const std::int64_t turn = mounting.size() - block.domain.size() - 1;
  const Tensor thicknesses = slice(mounting, 0, 0, turn);
  Tensor fraction = take(block.domain, 0);
  for (std::int64_t twin = 1; twin < block.domain.size(); ++twin)
    fraction = fraction + take(block.domain, twin) * take(mounting, turn + 1 + twin);
  return {astype(is_real ? real(u) : u, dtype), turn == 1 ? reshape(thicknesses, {}) : thicknesses,
          slice(mounting, 0, turn, turn + 2), fraction};
}

Tensor StructureMatrix::operator()(const Tensor& psi) const { return m * matmul(m * psi, coupling) + diagonal * psi; }

Tensor StructureMatrix::dense() const {
  return expand_dims(m, 2) * expand_dims(m, 1) * matrix_transpose(coupling) +
         expand_dims(diagonal, 2) * eye(m.shape()[1], m.dtype());
}

StructureMatrix structure_matrix(const Specimen& specimen, const BeamSet& beams, bool absorbing) {
  const Label label("structure matrix");
  const Tensor& u = specimen.coupling;
  const Tensor& k = beams.wavenumber;
  const Tensor g = matmul(beams.orientation, beams.indices);
  const Tensor g_z = matmul(matmul(beams.axes, rotation_by(specimen.turn)), g);
  const Tensor m = where(beams.present, 1 / sqrt(1 - g_z / k), 0);
  const Tensor excitation = m * (2 * k * g_z - sum(square(g), 0));

  const auto narrowed = [dtype = real(u).dtype()](const Tensor& x) { return astype(x, dtype); };
  const Tensor mean_absorption = imag(slice(slice(u, 0, 0, 1), 1, 0, 1));
  return {where(eye(u.shape()[0], DType::boolean), 0, u), narrowed(m),
          absorbing ? complex(narrowed(excitation), narrowed(m) * mean_absorption) : narrowed(excitation)};
}

Tensor incident_wave(const BeamSet& beams, DType dtype) {
  return astype(beams.present & all(beams.indices == 0, 0), dtype);
}

Tensor exit_intensities(const Specimen& specimen, const BeamSet& beams, const Propagation& how) {
  const StructureMatrix a = structure_matrix(specimen, beams, how.absorbing);
  const Tensor incident = incident_wave(beams, a.m.dtype());
  const Tensor time = i_pi * specimen.thickness / beams.wavenumber;
  const Label label("propagation");
  const Tensor psi = how.max_terms > 0 ? by_series(a, incident, time, how) : by_eigenvectors(a, incident, time);
  return expand_dims(specimen.fraction * beams.weights, 1) * squared_modulus(psi);
}

}  // namespace wholestep::bloch
