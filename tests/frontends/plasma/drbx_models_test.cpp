#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "frontends/io/npz.h"
#include "frontends/plasma/diffusion_propagator.h"
#include "frontends/plasma/fluid.h"
#include "frontends/plasma/vorticity.h"
#include "tests/derivatives/checks.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

using plasma::Diffusion;
using plasma::DiffusionPropagator;
using std::numbers::pi;

Tensor propagated(const Diffusion& diffusion, const Tensor& dt, const Tensor& f) {
  return DiffusionPropagator(diffusion, DiffusionPropagator::fold(diffusion, dt, f.shape(), f.dtype()))(f);
}

TEST_CASE("the propagator damps each mode at its own rate, however stiff") {
  constexpr int cells = 12;
  const Tensor x = reshape((arange(cells) + 0.5) / cells, {cells, 1});
  const Tensor mode = reshape(arange(cells), {1, cells});
  const Tensor one = ones({1, 1});
  for (const bool closed : {true, false}) {
    // The first is one matrix for all lines, and the second a set of solves for each.
    for (const Tensor& diffusivity : {one, 1 + 0.1 * mode}) {
      const Tensor half_waves = closed ? mode : mode + 1;
      const Tensor f = closed ? cos(pi * half_waves * x) : sin(pi * half_waves * x);
      const Tensor rate = 3 * diffusivity * square(2 / 0.5 * sin(pi * half_waves / (2 * cells)));
      const auto step = compile([&](const Tensor& dt) {
        return propagated(Diffusion::from({0.5 * one, 2 * one, 3 * one, diffusivity}, cells, closed), dt, f);
      });
      for (const double dt : {0.0, 1e-6, 0.009, 0.02, 0.15, 0.33, 1.0, 1e4, 1e30}) {
        CHECK_MESSAGE(relative_error(step(dt), f * exp(-rate * dt), 1) < 5e-14, closed, " ", dt);
      }
    }
  }
}

TEST_CASE("the propagator conserves the content over many steps, and has derivatives") {
  const auto profile = [](const Shape& shape, int seed) { return exp(random_array(DType::float64, shape, seed)); };
  for (const std::int64_t lines : {1, 3}) {
    const Tensor f = profile({9, 3}, 1);
    const Leaves inputs{profile({9, 1}, 2), profile({9, lines}, 3), f};
    const auto diffusion_of = [](const Leaves& in) { return Diffusion::from({in[0], in[1], in[0], in[1]}, 9, true); };
    const Diffusion diffusion = diffusion_of(inputs);
    const auto many_steps = compile([&] {
      return scan(10'000, f,
                  DiffusionPropagator(diffusion, DiffusionPropagator::fold(diffusion, 1e-4, f.shape(), f.dtype())));
    });
    CHECK(relative_error(diffusion.content(many_steps()), diffusion.content(f)) < 1e-13);
    check_derivatives([&](const Leaves& in) { return Leaves{propagated(diffusion_of(in), 0.3, in[2])}; }, inputs);
  }
}

Tensor interior(const Array& frames, std::int64_t frame) {
  const Tensor one = frames.shape().size() == 4 ? take(frames, frame) : Tensor(frames);
  return reshape(slice(one, 0, 2, -2), {one.shape()[0] - 4, -1});
}

void check_vorticity(const std::map<std::string, Array>& reference, const plasma::Vorticity& model) {
  const Tensor start = interior(reference.at("Vort"), 0);
  const auto rate = std::bind_front(&plasma::Vorticity::rate, model);
  CHECK(relative_error(model.potential(start), interior(reference.at("phi0"), 0)) < 1e-12);
  CHECK(relative_error(compile(rate)(start), reference.at("rhs0")) < 1e-12);

  const double steps = reference.at("rk4_steps").item();
  const Tensor dt = elements(reference.at("t")).back() / steps;
  const auto loss = [&](const Tensor& omega) {
    const Tensor last = scan(std::llround(steps), omega, [&](const Tensor& now) { return rk4(rate, now, dt); });
    return std::pair{mean(reference.at("weight") * last), last};
  };
  const auto [results, gradient] = compile(value_and_grad(loss))(start);
  CHECK(relative_error(results.first, reference.at("rk4_loss")) < 1e-11);
  CHECK(relative_error(results.second, reference.at("rk4_final")) < 1e-11);
  CHECK(relative_error(gradient, reference.at("rk4_grad")) < 1e-9);

  // The limiter's derivative jumps, so gradients from different steps agree only to first order in their length.
  const auto adaptive_loss = [&](const Tensor& omega) {
    return mean(reference.at("weight") * DormandPrince(rate, {1e-10, 1e-12})(omega, 0.0, steps * dt));
  };
  const Tensor adaptive = compile(grad(adaptive_loss))(start);
  CHECK(relative_error(adaptive, gradient) < 0.01);
  const Tensor direction = random_array(DType::float64, start.shape(), 1);
  const Tensor forward = compile([&] { return jvp(adaptive_loss, start, direction).second; })();
  CHECK(relative_error(forward, sum(adaptive * direction)) < 1e-9);
}

TEST_CASE("DRBX's vortex pair matches, with its gradient") {
  const auto file = shared_file("reference/lanes/vorticity_pair.npz");
  if (file) check_vorticity(io::read_npz(*file).arrays, {.dx = 1.0 / 32, .dz = 1.0 / 32});
}

TEST_CASE("DRBX's shear layer matches, with its gradient") {
  const auto file = shared_file("reference/lanes/vorticity_shear.npz");
  if (!file) return;
  const auto reference = io::read_npz(*file).arrays;
  const Tensor area = square(reference.at("rho_s0"));
  check_vorticity(reference, {0.3 / area, 2 * pi / 15, 1.3 / area, 0.8 * area, 1.2, 1.5});
}

TEST_CASE("DRBX's fluid rates match") {
  const auto file = shared_file("reference/lanes/fluid_mms.npz");
  if (!file) return;
  const auto reference = io::read_npz(*file).arrays;
  // The sources are what the manufactured solution leaves over in the continuum, found here by differentiating it.
  const Tensor y = (arange(32) + 0.5) * (2 * pi / 32);
  using Point = std::array<Tensor, 2>;
  const auto terms = [](const Point& at) {
    const auto& [angle, t] = at;
    const Tensor n = 1 + 0.15 * cos(angle - 0.7 * t);
    const Tensor v = 0.25 * sin(2 * angle + t + 0.3);
    const Tensor p = 1.2 + 0.1 * sin(angle + 1.3 * t + 0.5);
    return Leaves{n, p, 3 * n * v, n * v, p * v, 3 * n * v * v + p, v};
  };
  const auto [f, by_time] = jvp(terms, Point{y, 0.0}, {zeros_like(y), 1.0});
  const Leaves by_length = jvp(terms, Point{y, 0.0}, {full({32}, 2 * pi / 8), 0.0}).second;
  const auto [n, p, m] = plasma::Fluid{.spacing = 0.25, .atomic_mass = 3.0}.rates({f[0], f[1], f[2]});
  const Tensor rates =
      stack({n + by_time[0] + by_length[3], p + by_time[1] + 5.0 / 3 * by_length[4] - 2.0 / 3 * f[6] * by_length[1],
             m + by_time[2] + by_length[5]});
  CHECK(relative_error(rates, reference.at("rhs0")) < 1e-11);
}

}  // namespace
}  // namespace wholestep::testing
