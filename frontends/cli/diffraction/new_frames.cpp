#include "frontends/cli/diffraction/new_frames.h"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include <wholestep/random.h>
#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/electron.h"
#include "frontends/bloch/goniometer.h"

namespace wholestep::cli::diffraction {
namespace {

/// Uniform over all rotations, which takes a middle Euler angle whose cosine is uniform.
bloch::Matrix3 random_rotation(std::int64_t seed) {
  RandomStream random(seed, "orientation");
  const bloch::Matrix3 first = bloch::rotation_z(360 * random.uniform());
  const bloch::Matrix3 second = bloch::rotation_x(std::acos(1 - 2 * random.uniform()) * 180 / std::numbers::pi);
  return bloch::times(bloch::rotation_z(360 * random.uniform()), bloch::times(second, first));
}

}  // namespace

bloch::Measurement new_frames(const bloch::Cell& cell, const FrameOptions& options, std::int64_t seed) {
  const int count = options.frames.value_or(20);
  const double step = options.step.value_or(2);
  if ((count - 1) * step > 360) {
    throw InputError(fmt::format("{} frames that are {:g} degrees apart go round more than once", count, step));
  }
  bloch::Measurement data{
      .cell = cell,
      .wavelength =
          options.wavelength.value_or(bloch::electron_of_energy(1e3 * options.voltage.value_or(200)).wavelength),
      .ub = bloch::times(random_rotation(seed), bloch::reciprocal_basis(cell)),
      .geometry = options.precession ? bloch::Geometry::precession : bloch::Geometry::continuous_rotation,
      .half_range = options.precession.value_or(options.range.value_or(2) / 2),
      .mosaicity = 0};
  for (int i = 0; i < count; ++i) data.frames.push_back({.alpha = step * (i - (count - 1) / 2.0)});
  return data;
}

}  // namespace wholestep::cli::diffraction
