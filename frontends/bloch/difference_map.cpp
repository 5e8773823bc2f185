#include "frontends/bloch/difference_map.h"

#include <wholestep/ops.h>

#include <algorithm>
#include <complex>
#include <limits>
#include <map>
#include <numbers>
#include <utility>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/arrays.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/comparison/residuals.h"
#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/symmetry.h"

namespace wholestep::bloch {
namespace {

using Coefficient = std::complex<double>;

/// From U / gamma in 1/Å² to a potential in e/Å: h² / (2 m e) over e / (4 pi eps0).
constexpr double potential_per_u = 150.412 / 14.3996;

Coefficient phase_at(const Miller& h, const Vector3& x) { return std::polar(1.0, 2 * std::numbers::pi * dot(h, x)); }

/// What the loss says of one coefficient of the potential.
struct Evidence {
  Coefficient descent;
  double curvature = 0;
};

/// Merged over symmetry and Friedel's law, with phases from the origin of the file.
class MergedEvidence {
 public:
  explicit MergedEvidence(Operators group) : group_(group), origin_(inversion_centre(group).value_or(Vector3{})) {}

  /// With a phase from the origin of the structure factors.
  void add(const Miller& h, const Evidence& evidence) {
    for (const SymmetryOperator& op : group_) {
      const Vector3 turned = times(transposed(op.rotation), h);
      const Coefficient descent = evidence.descent * phase_at(h, minus(origin_, op.translation));
      for (const int sign : {1, -1}) {
        Miller index{};
        for (int i = 0; i < 3; ++i) index[i] = sign * static_cast<int>(std::lround(turned[i]));
        Evidence& total = all_[index];
        total.descent += sign > 0 ? descent : std::conj(descent);
        total.curvature += evidence.curvature;
      }
    }
  }

  [[nodiscard]] const std::map<Miller, Evidence>& all() const { return all_; }

 private:
  Operators group_;
  Vector3 origin_;
  std::map<Miller, Evidence> all_;
};

// The gradient of chi² / 2 by each coefficient is exact, so it allows for multiple scattering. The curvature is that of
// single scattering, in which each amplitude of a rotation is one multiple of its coefficient.
MergedEvidence weigh(const Simulator& simulator, const Simulation& simulation) {
  const Experiment& experiment = simulator.experiment();
  MergedEvidence merged(experiment.structure().operators);
  Fits cotangent = simulation.fits.zero();
  for (std::size_t v = 0; v < simulator.fitted().size(); ++v) {
    const View& view = simulator.fitted()[v];
    const BestFit best = simulation.fits.best(Residual::wr, v).value_or(BestFit{});
    const std::span<const double> intensities = row_of(simulation.intensities[v], best.thickness);
    const double gamma = experiment.electrons()[view.potential].gamma;
    double calculated = 0;
    double kinematic = 0;
    for (std::size_t i = 0; i < intensities.size(); ++i) {
      calculated += weight(view.scored[i]) * best.scale * intensities[i];
      kinematic +=
          weight(view.scored[i]) * std::norm(simulation.potential.at(view.scored[i].index, view.potential) / gamma);
    }
    if (kinematic == 0 || best.scale == 0) continue;
    cotangent.set_chi_squared(v, best.thickness, -0.5);
    for (std::size_t i = 0; i < intensities.size(); ++i) {
      if (intensities[i] > 0) merged.add(view.scored[i].index, {0, weight(view.scored[i]) * calculated / kinematic});
    }
  }
  const Potential by = simulator.pull_back_to_potential(simulation, cotangent);
  for (const Miller& h : by.table->reflections()) {
    if (!merged.all().contains(h)) continue;
    for (int k = 0; k < by.electrons; ++k)
      merged.add(h, {experiment.electrons()[k].gamma * (by.at(h, k) + std::conj(by.at({-h[0], -h[1], -h[2]}, k)))});
  }
  return merged;
}

/// Points at most 0.2 Å apart, and three to the shortest wave. Twelfths of the cell are among them.
Shape grid_for(const Cell& cell, const MergedEvidence& merged) {
  Shape shape(3);
  for (int i = 0; i < 3; ++i) {
    double least = cell.lengths[i] / 0.2;
    for (const auto& [h, evidence] : merged.all()) least = std::max(least, 3.0 * h[i]);
    shape[i] = 12 * static_cast<std::int64_t>(std::ceil(least / 12));
  }
  return shape;
}

std::size_t place_in(const Shape& shape, const Miller& at) {
  std::int64_t place = 0;
  for (int i = 0; i < 3; ++i) place = place * shape[i] + (at[i] + shape[i]) % shape[i];
  return place;
}

// A coefficient that was measured far worse than most would bring more noise than signal, so each is damped.
Array synthesis(const Experiment& experiment, const MergedEvidence& merged) {
  std::vector<double> curvatures{0};
  for (const auto& [h, evidence] : merged.all()) curvatures.push_back(evidence.curvature);
  std::ranges::sort(curvatures);
  const double damping = curvatures[curvatures.size() / 2] / 5;
  Array coefficients(DType::complex128, grid_for(experiment.structure().cell, merged));
  for (const auto& [h, evidence] : merged.all()) {
    if (evidence.curvature == 0) continue;
    coefficients.values<Coefficient>()[place_in(coefficients.shape(), h)] =
        potential_per_u * evidence.descent / (evidence.curvature + damping);
  }
  const auto transform = [](const Tensor& x) { return real(fft(fft(fft(x, 0), 1), 2)); };
  return compile(transform, experiment.host_options())(Tensor(std::move(coefficients))).array();
}

/// The top of the parabola along each axis, if this point is no lower than any that touches it.
std::optional<Peak> summit_at(const Array& map, const Miller& at) {
  const auto beside = [&](const Miller& step) {
    return map.values<double>()[place_in(map.shape(), {at[0] + step[0], at[1] + step[1], at[2] + step[2]})];
  };
  const double here = beside({});
  for (int k = 0; k < 27; ++k) {
    if (here <= 0 || beside({k / 9 - 1, k / 3 % 3 - 1, k % 3 - 1}) > here) return std::nullopt;
  }
  Peak peak{.height = here};
  for (int i = 0; i < 3; ++i) {
    Miller up{};
    Miller down{};
    up[i] = 1;
    down[i] = -1;
    const double slope = (beside(up) - beside(down)) / 2;
    const double bend = 2 * here - beside(up) - beside(down);
    const double offset = bend > 0 ? slope / bend : 0;
    peak.position[i] = (at[i] + offset) / map.shape()[i];
    peak.height += slope * offset / 2;
  }
  return peak;
}

Peak beside_nearest_site(const Structure& structure, Peak peak) {
  peak.distance = std::numeric_limits<double>::infinity();
  const Vector3 found = peak.position;
  for (int site = 0; site < structure.sites.size(); ++site) {
    const auto [position, distance] = nearest_image(structure, structure.sites[site].position, found);
    if (distance < peak.distance) peak = {position, peak.height, site, distance};
  }
  return peak;
}

std::vector<Peak> peaks_of(const Structure& structure, const Array& map) {
  constexpr std::size_t most = 20;
  constexpr double same_within = 0.4;
  const Shape& shape = map.shape();
  std::vector<Peak> all;
  for (std::int64_t i = 0; i < map.size(); ++i) {
    const Miller at{static_cast<int>(i / shape[2] / shape[1]), static_cast<int>(i / shape[2] % shape[1]),
                    static_cast<int>(i % shape[2])};
    if (const std::optional<Peak> peak = summit_at(map, at)) all.push_back(*peak);
  }
  std::ranges::stable_sort(all, std::greater(), &Peak::height);
  std::vector<Peak> distinct;
  for (auto peak = all.begin(); peak != all.end() && distinct.size() < most; ++peak) {
    const auto is_same = [&](const Peak& other) {
      return nearest_image(structure, other.position, peak->position).second < same_within;
    };
    if (std::ranges::none_of(distinct, is_same)) distinct.push_back(beside_nearest_site(structure, *peak));
  }
  return distinct;
}

}  // namespace

DifferenceMap difference_map(const Simulator& simulator, const Simulation& simulation) {
  const Experiment& experiment = simulator.experiment();
  DifferenceMap map{synthesis(experiment, weigh(simulator, simulation))};
  const std::span<const double> values = std::as_const(map.values).values<double>();
  map.rms = norm(values) / std::sqrt(values.size());
  map.peaks = peaks_of(with_atoms(experiment.structure(), simulation.model.atoms), map.values);
  map.least = std::ranges::min(values);
  map.greatest = map.peaks.empty() ? 0 : map.peaks.front().height;
  return map;
}

}  // namespace wholestep::bloch
