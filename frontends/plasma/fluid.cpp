#include "frontends/plasma/fluid.h"

#include <cmath>

#include "frontends/plasma/limiter.h"

namespace wholestep::plasma {
namespace {

constexpr double adiabatic_index = 5.0 / 3;

struct Speeds {
  Tensor flow;
  Tensor isothermal;

  Speeds(const Fluid::State& state, const Tensor& atomic_mass) {
    const Tensor lightness = 1 / (astype(atomic_mass, state.density.dtype()) * state.density);
    flow = state.momentum * lightness;
    isothermal = sqrt(state.pressure * lightness);
  }

  [[nodiscard]] Tensor fastest() const { return abs(flow) + std::sqrt(adiabatic_index) * isothermal; }
};

/// The values just behind and just ahead of the face that follows each cell.
struct Sides {
  Tensor behind;
  Tensor ahead;
};

Sides sides_of(const Tensor& f) {
  const Edges edges = periodic_edges(f);
  return {edges.high, roll(edges.low, -1, -1)};
}

}  // namespace

Fluid::State Fluid::rates(const State& state) const {
  const Label label("fluid");
  const DType dtype = state.density.dtype();
  const Tensor half_per_length = astype(0.5 / spacing, dtype);
  const Speeds speeds(state, atomic_mass);
  const Tensor signal = damps_at_fastest_wave ? speeds.fastest() : maximum(abs(speeds.flow), speeds.isothermal);
  const Tensor damping = maximum(signal, roll(signal, -1, -1));
  const Sides v = sides_of(speeds.flow);

  const auto inflow = [&](const Sides& f) {
    const Tensor twice_flux = f.behind * (v.behind + damping) + f.ahead * (v.ahead - damping);
    return half_per_length * (roll(twice_flux, 1, -1) - twice_flux);
  };
  const Sides n = sides_of(state.density);
  const Tensor slope = half_per_length * (roll(state.pressure, -1, -1) - roll(state.pressure, 1, -1));
  return {.density = inflow(n),
          .pressure = adiabatic_index * inflow(sides_of(state.pressure)) + (adiabatic_index - 1) * speeds.flow * slope,
          .momentum = astype(atomic_mass, dtype) * inflow({n.behind * v.behind, n.ahead * v.ahead}) - slope};
}

Tensor Fluid::crossing_time(const State& state) const { return spacing / max(Speeds(state, atomic_mass).fastest()); }

}  // namespace wholestep::plasma
