#include "bench/gpu_bundle/cases.h"

#include <cmath>
#include <random>

#include "bench/drift_waves.h"
#include "frontends/bloch/solver/propagation.h"
#include "frontends/plasma/fci/configurations.h"
#include "frontends/plasma/fci/four_field.h"
#include "frontends/plasma/fci/two_field.h"

namespace wholestep::gpu_bundle {
namespace {

namespace fci = plasma::fci;
using Model = bench::DriftWaves;

constexpr double time_step = 0.02;
/// Too few for chaos to magnify rounding.
constexpr int checked_steps = 10;

Model model_of(std::int64_t points, DType dtype) { return {SpectralGrid({points, points}, {40.0, 40.0}, dtype)}; }

Problem turbulence(std::int64_t points, DType dtype) {
  const Model model = model_of(points, dtype);
  // The shortest waves are damped alike on every grid, so that one time step is stable on all.
  const Model::Parameters parameters{.nu = 1e-3 * std::pow(64.0 / points, 4)};
  const auto function = [model, parameters](const Tensors& in) {
    const Model::State first = model.to_spectral({in[0], in[1]});
    const Model::State last = model.to_real(model.advance(first, parameters, time_step, in[2]));
    return Tensors{last.vorticity, last.density};
  };
  const Shape& shape = model.grid.shape();
  return {function, {"vorticity", "density", "steps"}, {noise(shape, dtype, 1), noise(shape, dtype, 2), checked_steps}};
}

Problem turbulence_gradient(std::int64_t points) {
  const Model model = model_of(points, DType::float64);
  const auto objective = [model](const Tensors& in) {
    const Model::Parameters parameters{.alpha = in[2], .kappa = in[3]};
    const Model::State last = model.advance(model.to_spectral({in[0], in[1]}), parameters, time_step, checked_steps);
    return model.diagnostics(last, parameters).mean_square;
  };
  const auto function = [objective](const Tensors& in) {
    auto [value, results] = value_and_grad(objective)(in);
    results.push_back(value);
    return results;
  };
  const Shape& shape = model.grid.shape();
  return {function,
          {"vorticity", "density", "alpha", "kappa"},
          {noise(shape, DType::float64, 1), noise(shape, DType::float64, 2), 0.7, 1.1}};
}

/// A smooth wave in every direction, so that a timed run of many steps stays finite.
Tensor ripple(const fci::Grid& grid, double amplitude) {
  const auto [x, y, z] = grid.centres();
  return amplitude * sin(4 * x) * cos(2 * y - z);
}

Problem two_field(const fci::Grid::Cells& cells) {
  const fci::Geometry geometry = fci::shifted_torus(cells);
  const fci::TwoField model{geometry.grid};
  const auto coefficients = compile([&] { return model.fold(geometry); })();
  const auto function = [model, coefficients](const Tensors& in) {
    const auto step = [&](const fci::TwoField::State& now) { return model.step(now, coefficients, {}, 1e-3); };
    const auto [density, velocity] = scan(in[2], fci::TwoField::State{in[0], in[1]}, step);
    return Tensors{density, velocity};
  };
  return {function, {"n", "v", "steps"}, {1 + ripple(geometry.grid, 0.05), ripple(geometry.grid, 0.02), checked_steps}};
}

/// With a limiter, so that it has gathers and a sheath as well as solves.
Problem four_field(const fci::Grid::Cells& cells) {
  const fci::Geometry geometry = fci::rotating_ellipse(cells);
  fci::FourField model{.grid = geometry.grid,
                       .parallel = fci::Parallel::traced,
                       .targets = {.limiter = 0.6},
                       .solve = {.tolerance = 1e-11}};
  const auto coefficients = compile([&] { return model.fold(geometry); })();
  model.solve.preconditioner = model.preconditioner(coefficients);
  const auto function = [model, coefficients](const Tensors& in) {
    const Tensor still = zeros_like(in[0]);
    const auto step = [&](const fci::FourField::State& now) { return model.step(now, coefficients, {}, 1e-3); };
    const auto [n, w, v_i, v_e] = scan(in[1], fci::FourField::start({in[0], still, still, still}), step).fields;
    return Tensors{n, w, v_i, v_e};
  };
  return {function, {"n", "steps"}, {1 + ripple(geometry.grid, 0.08), checked_steps}};
}

/// Smooths a field until it is flat enough, by turns with wrapping edges and with zero ones.
Tensors relax(const Tensors& in) {
  const auto rough = [](const Tensors& state) { return max(abs(state[0])) > 0.2; };
  const auto sweep = [](const Tensors& state) {
    const Tensor& u = state[0];
    const auto wrapping = [&] { return roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1); };
    const auto zero = [&] { return shift(u, 1, 0) + shift(u, -1, 0) + shift(u, 1, 1) + shift(u, -1, 1); };
    return Tensors{0.2 * (u + cond(state[1] % 2 == 0, wrapping, zero)), state[1] + 1};
  };
  const Tensors last = while_loop(rough, sweep, Tensors{in[0], 0});
  return {last[0], last[1], sum(square(last[0])), mean(last[0], 0), min(last[0], 1)};
}

Problem relaxation() { return {relax, {"field"}, {noise({70, 45}, DType::float64, 3)}}; }

/// One block of 16 tilts through a made-up crystal, and the gradient of its weighted intensities.
Problem bloch_block(std::int64_t beams, const bloch::Propagation& how) {
  const Tensor flat = reshape(arange(3) < 2, {3, 1});
  const Tensor indices = where(arange(beams) == 0, 0, noise({3, beams}, DType::float64, 1) * where(flat, 1, 0.01));
  const Tensor axes = transpose(where(flat, 0.005 * noise({3, 16}, DType::float64, 2), 1));
  const bloch::BeamSet set{indices, axes, ones({16, beams}, DType::boolean), ones({16}), eye(3), 40.0};
  const auto objective = [=](const Tensors& in) {
    const Tensor coupling = in[0] + transpose(in[0]);
    return sum(arange(beams) * bloch::exit_intensities({coupling, in[1], zeros({2}), 1.0}, set, how));
  };
  return {grad(objective), {"coupling", "thickness"}, {1e-3 * noise({beams, beams}, DType::float64, 3), 500.0}};
}

std::vector<Case> model_cases() {
  using enum DType;
  return {{"turbulence-35", [] { return turbulence(35, float64); }, 1e-12},
          {"turbulence-64", [] { return turbulence(64, float64); }, 1e-12},
          {"turbulence-512", [] { return turbulence(512, float64); }, 1e-12},
          {"turbulence-512-float32", [] { return turbulence(512, float32); }, 2e-5},
          {"turbulence-gradient-64", [] { return turbulence_gradient(64); }, 1e-11, 1'000'000},
          {"two-field-64x32x16", [] { return two_field({64, 32, 16}); }, 1e-12},
          {"four-field-24x32x8", [] { return four_field({24, 32, 8}); }, 1e-9},
          {"relaxation", relaxation, 1e-12},
          {"bloch-series-64", [] { return bloch_block(64, {.max_terms = 256}); }, 1e-10},
          {"bloch-series-cublas-512", [] { return bloch_block(512, {.max_terms = 256}); }, 1e-10},
          {"bloch-eigen-cusolver-64", [] { return bloch_block(64, {}); }, 1e-10}};
}

}  // namespace

Tensor noise(const Shape& shape, DType dtype, unsigned seed) {
  std::mt19937 random(seed);
  Array array(DType::float64, shape);
  for (double& element : array.values<double>()) element = random() * 0x1p-31 - 1;
  return array.astype(dtype);
}

std::vector<Case> cases() {
  std::vector<Case> all = op_cases();
  std::ranges::copy(model_cases(), std::back_inserter(all));
  return all;
}

Case case_named(const std::string& name) {
  const std::vector<Case> all = cases();
  const auto found = std::ranges::find(all, name, &Case::name);
  if (found == all.end()) throw InputError("there is no case '" + name + "'");
  return *found;
}

}  // namespace wholestep::gpu_bundle
