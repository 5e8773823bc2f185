// A model of your own: the Kuramoto-Sivashinsky equation, du/dt = -u u_x - u_xx - u_xxxx, on a periodic line.
// Usage: kuramoto_sivashinsky [LENGTH [AMPLITUDE]]. It is calm below a length of 2 pi, and chaotic well above.

#include <wholestep/wholestep.h>

#include <cstdio>
#include <cstdlib>
#include <numbers>

int main(int argc, char** argv) try {
  const double length = argc > 1 ? std::strtod(argv[1], nullptr) : 32 * std::numbers::pi;
  const double amplitude = argc > 2 ? std::strtod(argv[2], nullptr) : 1;
  const ws::SpectralGrid grid({2 * static_cast<std::int64_t>(length)}, {length});

  // The state is the Fourier modes of u. Products are formed on the grid.
  const auto rhs = [&](const ws::Tensor& u) {
    const ws::Tensor advection = grid.to_spectral(grid.to_real(u) * grid.to_real(grid.ddx(u)));
    return -advection - grid.laplacian(u) - grid.laplacian(grid.laplacian(u));
  };

  // The whole rollout is one program. Its arguments can change without another compilation.
  const auto advance = ws::compile([&](const ws::Tensor& field, const ws::Tensor& dt, const ws::Tensor& steps) {
    const auto step = [&](const ws::Tensor& u) { return ws::rk4(rhs, u, dt); };
    return grid.to_real(ws::scan(steps, grid.to_spectral(field), step));
  });

  // Outside a compiled function, tensors are evaluated at once.
  const ws::Tensor angle = 2 * std::numbers::pi / length * grid.coordinate(0);
  ws::Tensor field = amplitude * ws::cos(angle) * (1 + ws::sin(angle));
  for (int time = 0; time <= 200; time += 10) {
    std::printf("t = %3d   rms = %.12e\n", time, ws::sqrt(ws::mean(field * field)).item());
    field = advance(field, 0.002, 5000);
  }
} catch (const ws::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
