#include "frontends/plasma/diffusion.h"

namespace wholestep::plasma {
namespace {

Tensor but_last(const Tensor& f) { return slice(f, 0, 0, f.shape()[0] - 1); }
Tensor but_first(const Tensor& f) { return slice(f, 0, 1, f.shape()[0]); }
Tensor pair_sums(const Tensor& f) { return but_last(f) + but_first(f); }
Tensor differences(const Tensor& f) { return but_first(f) - but_last(f); }

}  // namespace

Diffusion Diffusion::from(const Profiles& profiles, std::int64_t cells, bool closed) {
  const auto along_x = [&](const Tensor& f) {
    Shape shape = f.shape();
    shape[0] = closed ? cells : cells + 2;
    return broadcast_to(f, shape);
  };
  const Tensor volumes = along_x(profiles.jacobian * profiles.dx);
  const Tensor between = 0.5 * pair_sums(along_x(profiles.diffusivity)) *
                         pair_sums(along_x(profiles.jacobian * profiles.g11)) / pair_sums(along_x(profiles.dx));
  if (closed) return {volumes, pad(between, 0, 1, 1), closed};
  // A ghost that is minus its neighbour draws twice the flux of one that is zero.
  const Tensor on_walls =
      concatenate({2 * slice(between, 0, 0, 1), but_first(but_last(between)), 2 * slice(between, 0, cells, cells + 1)});
  return {but_first(but_last(volumes)), on_walls, closed};
}

// The temperature of a face is that of its two cells together, which leans upwind and needs no density in the other.
Diffusion::State Diffusion::rates(const State& state) const {
  const Label label("diffusion");
  const DType dtype = state.density.dtype();
  const Tensor n = pad(state.density, 0, 1, 1);
  const Tensor flux = astype(conductances, dtype) * differences(n);
  const Tensor temperature = pair_sums(pad(state.pressure, 0, 1, 1)) / where(pair_sums(n) == 0, 1, pair_sums(n));
  const Tensor per_volume = astype(1 / volumes, dtype);
  return {per_volume * differences(flux), per_volume * differences(flux * temperature)};
}

Tensor Diffusion::content(const Tensor& f) const { return sum(volumes * f); }

}  // namespace wholestep::plasma
