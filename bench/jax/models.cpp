// Each model has a twin of the same name in _twins.py. Grid spacings are 1 unless the grid is spectral.

#include "bench/jax/models.h"

#include <array>
#include <numbers>
#include <vector>

namespace wholestep::bench {
namespace {

using std::numbers::pi;

struct Particles {
  Tensor position;
  Tensor velocity;
};

Tensor sum_of_squares(const Tensor& x) { return sum(square(x)); }

/// x[index]
Tensor entry(const Tensor& x, int index) {
  return reshape(slice(x, 0, index, index + 1), Shape(x.shape().begin() + 1, x.shape().end()));
}

Tensor times_i(const Tensor& x) { return complex(zeros_like(x), x); }

Tensor periodic_laplacian(const Tensor& u) {
  return roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u;
}

// Gray-Scott reaction and diffusion, by Euler's method.
Tensor gray_scott(const Tensor& feed, const Tensor& start) {
  struct Species {
    Tensor u;
    Tensor v;
  };
  const auto step = [&](const Species& now) {
    const auto& [u, v] = now;
    const Tensor reaction = u * v * v;
    return Species{u + 0.16 * periodic_laplacian(u) - reaction + 0.035 * feed * (1 - u),
                   v + 0.08 * periodic_laplacian(v) + reaction - 0.095 * v};
  };
  return sum_of_squares(scan(100, Species{1 - 0.5 * start, 0.25 * start}, step).v);
}

// The wave equation in an uneven medium: leapfrog in time, eighth order in space, and zero beyond the edges.
Tensor acoustic(const Tensor& stiffness, const Tensor& start) {
  struct Wave {
    Tensor now;
    Tensor before;
  };
  constexpr std::array weights{-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
  const Tensor speed_squared = 0.05 * stiffness * (1 + 0.1 * start);
  const auto step = [&](const Wave& wave) {
    Tensor laplacian = 3 * weights[0] * wave.now;
    for (int axis = 0; axis < 3; ++axis) {
      for (int k = 1; k <= 4; ++k) {
        laplacian = laplacian + weights[k] * (shift(wave.now, k, axis) + shift(wave.now, -k, axis));
      }
    }
    return Wave{2 * wave.now - wave.before + speed_squared * laplacian, wave.now};
  };
  return sum_of_squares(scan(20, Wave{start, start}, step).now);
}

/// The value between c and d, from five cells in the direction of the wind (Jiang and Shu, 1996).
Tensor weno_face(const Tensor& a, const Tensor& b, const Tensor& c, const Tensor& d, const Tensor& e) {
  const auto weight = [](double ideal, const Tensor& curvature, const Tensor& slope) {
    return ideal / square(1e-6 + 13.0 / 12 * curvature * curvature + 0.25 * slope * slope);
  };
  const Tensor behind = weight(0.1, a - 2 * b + c, a - 4 * b + 3 * c);
  const Tensor centred = weight(0.6, b - 2 * c + d, b - d);
  const Tensor ahead = weight(0.3, c - 2 * d + e, 3 * c - 4 * d + e);
  return (behind * (2 * a - 7 * b + 11 * c) + centred * (-b + 5 * c + 2 * d) + ahead * (2 * c + 5 * d - e)) /
         (6 * (behind + centred + ahead));
}

// Burgers' equation in two dimensions, by fifth-order WENO on Lax-Friedrichs split fluxes.
Tensor weno(const Tensor& strength, const Tensor& start) {
  const auto rate = [&](const Tensor& u) {
    const Tensor flux = 0.5 * strength * u * u;
    const Tensor right = 0.5 * (flux + 2 * u);
    const Tensor left = 0.5 * (flux - 2 * u);
    Tensor total = zeros_like(u);
    for (int axis = 0; axis < 2; ++axis) {
      const auto at = [&](const Tensor& f, int offset) { return roll(f, -offset, axis); };
      const Tensor face = weno_face(at(right, -2), at(right, -1), right, at(right, 1), at(right, 2)) +
                          weno_face(at(left, 3), at(left, 2), at(left, 1), left, at(left, -1));
      total = total - (face - at(face, -1));
    }
    return total;
  };
  return sum_of_squares(scan(10, start, [&](const Tensor& u) { return rk4(rate, u, 0.1); }));
}

// Lattice Boltzmann on D2Q9 with BGK collisions. The populations lie along the first axis.
Tensor lbm(const Tensor& relaxation, const Tensor& start) {
  const std::vector<double> hops_x{0, 1, 0, -1, 0, 1, -1, -1, 1};
  const std::vector<double> hops_y{0, 0, 1, 0, -1, 1, 1, -1, -1};
  const Tensor cx = Array({9, 1, 1}, hops_x);
  const Tensor cy = Array({9, 1, 1}, hops_y);
  const Tensor weights = Array({9, 1, 1}, std::vector{4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9,  //
                                                      1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36});
  const auto step = [&](const Tensor& f) {
    const Tensor density = sum(f, 0);
    const Tensor ux = sum(f * cx, 0) / density;
    const Tensor uy = sum(f * cy, 0) / density;
    const Tensor along = 3 * (cx * ux + cy * uy);
    const Tensor equilibrium = weights * density * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy));
    const Tensor collided = f + 1.2 * relaxation * (equilibrium - f);
    std::vector<Tensor> streamed;
    for (int i = 0; i < 9; ++i) {
      streamed.push_back(
          roll(roll(entry(collided, i), static_cast<int>(hops_x[i]), 0), static_cast<int>(hops_y[i]), 1));
    }
    return stack(streamed);
  };
  return sum_of_squares(scan(50, weights * (1 + 0.1 * start), step) - weights);
}

// Softened gravity between all pairs, by the symplectic Euler method.
Tensor nbody(const Tensor& gravity, const Tensor& start) {
  const auto step = [&](const Particles& now) {
    const Tensor apart = expand_dims(now.position, 0) - expand_dims(now.position, 1);
    const Tensor r_squared = sum(apart * apart, 2, true) + 0.01;
    const Tensor velocity = now.velocity + 1e-5 * gravity * sum(apart / (r_squared * sqrt(r_squared)), 1);
    return Particles{now.position + 0.1 * velocity, velocity};
  };
  return sum_of_squares(scan(5, Particles{start, zeros_like(start)}, step).velocity);
}

// An ensemble of Lorenz-96 rings.
Tensor lorenz96(const Tensor& forcing, const Tensor& start) {
  const auto rate = [&](const Tensor& u) { return (roll(u, -1, 0) - roll(u, 2, 0)) * roll(u, 1, 0) - u + 8 * forcing; };
  const auto forecast = [&](const Tensor& member) {
    return scan(200, member, [&](const Tensor& u) { return rk4(rate, u, 0.005); });
  };
  return sum_of_squares(vmap(forecast)(start));
}

// Kuramoto-Sivashinsky on a line of length 1000, by Euler's method with an integrating factor.
Tensor ks1d(const Tensor& growth, const Tensor& start) {
  const std::int64_t n = start.size();
  const Tensor k = arange(n / 2 + 1, DType::float64) * (2 * pi / 1000);
  const Tensor propagator = exp(0.01 * (growth * k * k - k * k * k * k));
  const Tensor advection = times_i(-0.5 * k);
  const auto step = [&](const Tensor& modes) {
    return propagator * (modes + 0.01 * advection * rfft(square(irfft(modes, n))));
  };
  return sum_of_squares(irfft(scan(2000, rfft(start - 0.5), step), n));
}

// The nonlinear Schrödinger equation on a square, by split steps.
Tensor nls2d(const Tensor& focusing, const Tensor& start) {
  const std::int64_t n = start.shape()[0];
  const Tensor k = astype((arange(n) + n / 2) % n - n / 2, DType::float64);
  const Tensor kinetic = exp(times_i(-1e-4 * (expand_dims(k * k, 1) + k * k)));
  const auto step = [&](const Tensor& psi) {
    const Tensor density = square(real(psi)) + square(imag(psi));
    const Tensor kicked = psi * exp(times_i(0.01 * focusing * density));
    return ifft(ifft(kinetic * fft(fft(kicked, 1), 0), 0), 1);
  };
  return sum_of_squares(real(scan(50, complex(start, zeros_like(start)), step)));
}

// Incompressible Navier-Stokes in a periodic cube: pseudo-spectral, in rotational form.
Tensor ns3d(const Tensor& viscosity, const Tensor& start) {
  using Vector = std::array<Tensor, 3>;
  const SpectralGrid grid(Shape(start.shape().begin() + 1, start.shape().end()), {2 * pi, 2 * pi, 2 * pi});
  // Each takes a component's axis and the two that follow it.
  const auto components = [](const auto& of) { return Vector{of(0, 1, 2), of(1, 2, 0), of(2, 0, 1)}; };
  const auto rate = [&](const Vector& modes) {
    const Vector u = components([&](int i, int, int) { return grid.to_real(modes[i]); });
    const Vector vorticity = components(
        [&](int, int j, int k) { return grid.to_real(grid.derivative(modes[k], j) - grid.derivative(modes[j], k)); });
    const Vector force =
        components([&](int, int j, int k) { return grid.to_spectral(u[j] * vorticity[k] - u[k] * vorticity[j]); });
    const Tensor pressure = grid.inverse_laplacian(grid.derivative(force[0], 0) + grid.derivative(force[1], 1) +
                                                   grid.derivative(force[2], 2));
    return components([&](int i, int, int) {
      return force[i] - grid.derivative(pressure, i) + 0.01 * viscosity * grid.laplacian(modes[i]);
    });
  };
  const Vector first = components([&](int i, int, int) { return grid.to_spectral(entry(start, i)); });
  const Vector last = scan(5, first, [&](const Vector& modes) { return rk4(rate, modes, 0.01); });
  return sum_of_squares(grid.to_real(last[0]));
}

// Electrostatic particles in cells on a periodic line, with linear weights and a spectral field.
Tensor pic(const Tensor& charge, const Tensor& start) {
  constexpr int cells = 256;
  const Tensor k = arange(cells / 2 + 1, DType::float64);
  const Tensor gauss_law = times_i(where(k > 0, -1 / maximum(k, 1), 0.0));
  const auto step = [&](const Particles& now) {
    const Tensor cell = floor(now.position);
    const Tensor fraction = now.position - cell;
    const Tensor left = astype(cell, DType::int64) % cells;
    const Tensor right = (left + 1) % cells;
    const Tensor density = segment_sum(1 - fraction, left, cells) + segment_sum(fraction, right, cells);
    const Tensor field = irfft(gauss_law * rfft(density), cells);
    const Tensor felt = (1 - fraction) * take(field, left) + fraction * take(field, right);
    const Tensor velocity = now.velocity + 1e-4 * charge * felt;
    return Particles{now.position + velocity, velocity};
  };
  return sum_of_squares(scan(10, Particles{cells * entry(start, 0), entry(start, 1) - 0.5}, step).velocity);
}

// Diffusion, corrected at each point by a network with two hidden layers.
Tensor closure(const Tensor& gain, const Tensor& start) {
  const Tensor first = noise({3, 32}) - 0.5;
  const Tensor second = (noise({32, 32}) - 0.5) / 4;
  const Tensor third = noise({32, 1}) - 0.5;
  const auto step = [&](const Tensor& u) {
    const Tensor laplacian = periodic_laplacian(u);
    const Tensor features = reshape(stack({u, roll(u, 1, 0) - u, laplacian}, 2), {-1, 3});
    const Tensor hidden = tanh(matmul(tanh(matmul(features, first)), gain * second));
    return u + 0.1 * laplacian + 0.01 * reshape(matmul(hidden, third), u.shape());
  };
  return sum_of_squares(scan(20, start, step));
}

// Flow in a box, with Jacobi sweeps for the stream function inside each step.
Tensor cavity(const Tensor& viscosity, const Tensor& start) {
  struct Flow {
    Tensor vorticity;
    Tensor stream;
  };
  const auto neighbours = [](const Tensor& f) {
    return shift(f, 1, 0) + shift(f, -1, 0) + shift(f, 1, 1) + shift(f, -1, 1);
  };
  const auto slope = [](const Tensor& f, int axis) { return 0.5 * (shift(f, 1, axis) - shift(f, -1, axis)); };
  const auto step = [&](const Flow& now) {
    const Tensor& w = now.vorticity;
    const Tensor stream = scan(30, now.stream, [&](const Tensor& guess) { return 0.25 * (neighbours(guess) + w); });
    const Tensor advection = slope(stream, 0) * slope(w, 1) - slope(stream, 1) * slope(w, 0);
    return Flow{w + 0.1 * advection + 0.05 * viscosity * (neighbours(w) - 4 * w), stream};
  };
  return sum_of_squares(scan(20, Flow{start - 0.5, zeros_like(start)}, step).vorticity);
}

}  // namespace

Tensor noise(const Shape& shape) {
  Array array(DType::float64, shape);
  for (std::int64_t i = 0; double& value : array.values<double>()) {
    value = static_cast<double>((31 * i * i + 7919 * i) % 10007) / 10007;
    ++i;
  }
  return array;
}

Models untuned_models() {
  return {
      {"gray_scott", {{512, 512}, gray_scott}},
      {"acoustic", {{128, 128, 128}, acoustic}},
      {"weno", {{256, 256}, weno}},
      {"lbm", {{256, 256}, lbm}},
      {"nbody", {{2048, 3}, nbody}},
      {"lorenz96", {{1024, 40}, lorenz96}},
      {"ks1d", {{4096}, ks1d}},
      {"nls2d", {{256, 256}, nls2d}},
      {"ns3d", {{3, 48, 48, 48}, ns3d}},
      {"pic", {{2, 1'000'000}, pic}},
      {"closure", {{128, 128}, closure}},
      {"cavity", {{256, 256}, cavity}},
  };
}

}  // namespace wholestep::bench
