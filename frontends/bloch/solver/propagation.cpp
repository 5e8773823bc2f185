#include "frontends/bloch/solver/propagation.h"

#include <wholestep/wholestep.h>

#include <numbers>

namespace wholestep::bloch {
namespace {

constexpr std::complex<double> i_pi(0, std::numbers::pi);

/// The structure matrix of each tilt: A_pq = m_p m_q U(h_q - h_p) off the diagonal.
struct StructureMatrix {
  /// [beams, beams], transposed, and with nothing on its diagonal.
  Tensor coupling;
  /// [tilts, beams], and zero where a tilt lacks a beam.
  Tensor m;
  Tensor diagonal;

  Tensor operator()(const Tensor& psi) const { return m * matmul(m * psi, coupling) + diagonal * psi; }
  [[nodiscard]] Tensor identity() const { return eye(m.shape()[1], m.dtype()); }
  [[nodiscard]] Tensor dense() const {
    return expand_dims(m, 2) * expand_dims(m, 1) * matrix_transpose(coupling) + expand_dims(diagonal, 2) * identity();
  }
};

StructureMatrix structure_matrix(const Specimen& specimen, const BeamSet& beams, bool absorbing) {
  const Label label("structure matrix");
  const Tensor& u = specimen.coupling;
  const Tensor& k = beams.wavenumber;
  const Tensor g = matmul(specimen.orientation, beams.indices);
  const Tensor g_z = matmul(beams.axes, g);
  const Tensor m = where(beams.present, 1 / sqrt(1 - g_z / k), 0);
  const Tensor excitation = m * (2 * k * g_z - sum(square(g), 0));

  const auto narrowed = [dtype = real(u).dtype()](const Tensor& x) { return astype(x, dtype); };
  const Tensor mean_absorption = imag(slice(slice(u, 0, 0, 1), 1, 0, 1));
  return {where(eye(u.shape()[0], DType::boolean), 0, u), narrowed(m),
          absorbing ? complex(narrowed(excitation), narrowed(m) * mean_absorption) : narrowed(excitation)};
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

PullbackProgram pullback_program(const Propagation& how, bool by_orientation, const CompileOptions& options) {
  return {[=](const Specimen& specimen, const BeamSet& beams, const Tensor& cotangent) {
            const auto intensities = [&](Specimen x) {
              if (!by_orientation) x.orientation = specimen.orientation;
              return summed_intensities(x, beams, how);
            };
            return vjp(intensities, specimen).second(cotangent);
          },
          options};
}

}  // namespace

Tensor exit_wave(const Specimen& specimen, const BeamSet& beams, const Propagation& how) {
  const StructureMatrix a = structure_matrix(specimen, beams, how.absorbing);
  const Tensor incident = astype(beams.present & all(beams.indices == 0, 0), a.m.dtype());
  const Tensor time = i_pi * specimen.thickness / beams.wavenumber;
  const Label label("propagation");
  return how.max_terms > 0 ? by_series(a, incident, time, how) : by_eigenvectors(a, incident, time);
}

Tensor summed_intensities(const Specimen& specimen, const BeamSet& beams, const Propagation& how) {
  return sum(expand_dims(beams.weights, 1) * squared_modulus(exit_wave(specimen, beams, how)), -2);
}

BlockPrograms::BlockPrograms(const Propagation& exact, const Propagation& how, const CompileOptions& options)
    : intensities([=](const Specimen& x, const BeamSet& beams) { return summed_intensities(x, beams, exact); },
                  options),
      pullback(pullback_program(how, false, options)),
      pullback_with_orientation(pullback_program(how, true, options)),
      pushforward(
          [=](const Specimen& x, const BeamSet& beams, const Tensor& couplings, const Tensor& thicknesses) {
            const auto intensities = [&](const std::pair<Tensor, Tensor>& y) {
              return summed_intensities({y.first, y.second, x.orientation}, beams, how);
            };
            return vmap([&](const Tensor& coupling, const Tensor& thickness) {
              return jvp(intensities, std::pair{x.coupling, x.thickness},
                         {coupling, reshape(thickness, x.thickness.shape())})
                  .second;
            })(couplings, thicknesses);
          },
          options) {}

}  // namespace wholestep::bloch
