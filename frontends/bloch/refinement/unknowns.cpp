#include "frontends/bloch/refinement/unknowns.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"

namespace wholestep::bloch {
namespace {

std::string name_of(const Structure& structure, const Freedom& freedom) {
  constexpr std::array slot_names{"x", "y", "z", "U11", "U22", "U33", "U12", "U13", "U23", "occupancy"};
  const Site& site = structure.sites[freedom.site];
  return fmt::format("{} {}", site.label, freedom.slot == u_slot && !site.u_aniso ? "Uiso" : slot_names[freedom.slot]);
}

double longest_shift_of(const Structure& structure, const Freedom& freedom) {
  constexpr double of_position = 0.3;
  constexpr double of_u = 0.03;
  constexpr double of_occupancy = 0.3;
  if (freedom.slot >= u_slot) return freedom.slot == occupancy_slot ? of_occupancy : of_u;
  return of_position / length(times(direct_basis(structure.cell), position_of(freedom.effect.front().change)));
}

}  // namespace

Unknowns::Unknowns(const Simulator& simulator) : simulator_(simulator) {
  const Experiment& experiment = simulator.experiment();
  const Structure& structure = experiment.structure();
  for (const Freedom& freedom : experiment.crystal().freedoms()) {
    if (freedom.redundant) continue;
    unknowns_.push_back(
        {name_of(structure, freedom), freedom.start, longest_shift_of(structure, freedom), freedom.effect});
  }
  if (const ThicknessModel model = thickness_model(experiment.settings().refinement); model != ThicknessModel::fixed) {
    add_thicknesses(model);
  } else if (std::ranges::any_of(simulator.views(), [](const View& view) { return view.thicknesses.size() > 1; })) {
    throw InputError("least squares takes one thickness for each rotation, but sample.thicknesses fixes several");
  }
}

void Unknowns::add_thicknesses(ThicknessModel model) {
  constexpr double longest_fraction = 0.3;
  profile_.emplace(simulator_, model);
  const std::span<const int> fitted = std::span(profile_->datasets).first(simulator_.fitted().size());
  for (int dataset = 0; dataset < profile_->start.size(); ++dataset) {
    if (std::ranges::count(fitted, dataset) == 0) continue;
    unknowns_.push_back({.name = "the thickness of " + simulator_.experiment().measurements()[dataset].name,
                         .start = profile_->start[dataset],
                         .longest_shift = longest_fraction * profile_->start[dataset],
                         .dataset = dataset});
  }
}

std::vector<double> Unknowns::start() const {
  std::vector<double> x;
  for (const Unknown& unknown : unknowns_) x.push_back(unknown.start);
  return x;
}

Model Unknowns::model(const std::vector<double>& x) const {
  Model result = simulator_.start();
  for (std::size_t i = 0; i < x.size(); ++i) add_scaled(result.atoms, x[i] - unknowns_[i].start, unknowns_[i].effect);
  const std::vector<RefinedThickness> refined = thicknesses(x, {});
  for (std::size_t view = 0; profile_ && view < result.thicknesses.size(); ++view) {
    result.thicknesses[view] = {profile_->factors[view] * refined[profile_->datasets[view]].value};
  }
  return result;
}

Model Unknowns::direction(std::size_t unknown) const {
  Model result{Atoms(simulator_.experiment().crystal().atoms().size()), {simulator_.views().size(), {0.0}}};
  if (unknown >= unknowns_.size()) return result;
  add_scaled(result.atoms, 1, unknowns_[unknown].effect);
  for (std::size_t view = 0; profile_ && view < result.thicknesses.size(); ++view) {
    if (profile_->datasets[view] == unknowns_[unknown].dataset) result.thicknesses[view] = {profile_->factors[view]};
  }
  return result;
}

std::vector<double> Unknowns::pull_back(const Model& gradient) const {
  std::vector<double> result;
  for (const Unknown& unknown : unknowns_) {
    double& total = result.emplace_back(inner_product(gradient.atoms, unknown.effect));
    for (std::size_t view = 0; unknown.dataset && view < gradient.thicknesses.size(); ++view) {
      if (profile_->datasets[view] == unknown.dataset) total += profile_->factors[view] * gradient.thicknesses[view][0];
    }
  }
  return result;
}

double Unknowns::overreach(std::span<const double> shift) const {
  double most = 0;
  for (std::size_t i = 0; i < shift.size(); ++i) most = std::max(most, std::abs(shift[i]) / unknowns_[i].longest_shift);
  return most;
}

bool Unknowns::has_positive_thicknesses(const std::vector<double>& x) const {
  return std::ranges::all_of(thicknesses(x, {}), [](const RefinedThickness& each) { return each.value > 0; });
}

std::vector<RefinedThickness> Unknowns::thicknesses(const std::vector<double>& x,
                                                    std::span<const double> uncertainties) const {
  if (!profile_) return {};
  std::vector<RefinedThickness> result;
  for (const double thickness : profile_->start) result.push_back({thickness});
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!unknowns_[i].dataset) continue;
    result[*unknowns_[i].dataset] = {x[i], uncertainties.empty() ? std::nullopt : std::optional(uncertainties[i])};
  }
  return result;
}

std::vector<double> Unknowns::position_covariance(std::span<const double> covariance, double goodness) const {
  const std::size_t count = unknowns_.size();
  const std::size_t coordinates = 3 * simulator_.experiment().crystal().atoms().size();
  std::vector<std::tuple<std::size_t, std::size_t, double>> moves;
  for (std::size_t i = 0; i < count; ++i) {
    for (const auto& [site, change] : unknowns_[i].effect) {
      for (int axis = 0; axis < 3; ++axis) {
        if (change[axis] != 0) moves.emplace_back(i, 3 * site + axis, goodness * change[axis]);
      }
    }
  }
  std::vector<double> result(coordinates * coordinates);
  for (const auto& [i, row, a] : moves) {
    for (const auto& [j, column, b] : moves) result[coordinates * row + column] += a * b * covariance[i * count + j];
  }
  return result;
}

std::vector<std::string> Unknowns::strong_correlations(std::span<const double> covariance) const {
  constexpr double strong = 0.9;
  constexpr std::size_t most_named = 10;
  const std::size_t count = unknowns_.size();
  std::multimap<double, std::string, std::greater<>> pairs;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = i + 1; j < count; ++j) {
      const double correlation =
          covariance[i * count + j] / std::sqrt(covariance[i * count + i] * covariance[j * count + j]);
      if (std::abs(correlation) < strong) continue;
      pairs.emplace(std::abs(correlation), fmt::format("{} and {} are correlated by {:.3f}", unknowns_[i].name,
                                                       unknowns_[j].name, correlation));
    }
  }
  std::vector<std::string> sentences;
  for (const auto& [strength, sentence] : pairs) {
    if (sentences.size() < most_named) sentences.push_back(sentence);
  }
  return sentences;
}

}  // namespace wholestep::bloch
