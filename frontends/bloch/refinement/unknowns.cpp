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

Refined refined(const std::vector<double>& x, std::span<const double> uncertainties, std::size_t i) {
  return {x[i], uncertainties.empty() ? std::nullopt : std::optional(uncertainties[i])};
}

}  // namespace

Unknowns::Unknowns(const Simulator& simulator, bool with_turns) : simulator_(simulator), has_turns_(with_turns) {
  const Experiment& experiment = simulator.experiment();
  const Structure& structure = experiment.structure();
  for (const Freedom& freedom : experiment.crystal().freedoms()) {
    if (freedom.redundant) continue;
    unknowns_.push_back(
        {name_of(structure, freedom), freedom.start, longest_shift_of(structure, freedom), freedom.effect});
  }
  const auto has_several = [](const View& view) { return view.mounting.thicknesses.size() > 1; };
  if (const ThicknessModel model = thickness_model(experiment.settings().refinement); model != ThicknessModel::fixed) {
    profile_.emplace(simulator_, model);
  } else if (std::ranges::any_of(simulator.views(), has_several)) {
    throw InputError("least squares takes one thickness for each rotation, but sample.thicknesses fixes several");
  }
  for (int dataset = 0; dataset < experiment.measurements().size(); ++dataset) {
    const auto is_own = [&](const View& view) { return experiment.dataset(view.rotation) == dataset; };
    if (std::ranges::any_of(simulator.fitted(), is_own)) add_dataset(dataset);
  }
}

void Unknowns::add_dataset(int dataset) {
  constexpr double longest_fraction = 0.3;
  const Experiment& experiment = simulator_.experiment();
  const std::string& file = experiment.measurements()[dataset].name;
  if (profile_)
    unknowns_.push_back({"the thickness of " + file, profile_->start[dataset], longest_fraction, {}, dataset});
  for (int twin = 0; const auto& [name, law, fraction] : experiment.settings().sample.twins)
    unknowns_.push_back(
        {fmt::format("the fraction of {} in {}", name, file), fraction, longest_fraction, {}, dataset, twin++});
}

std::vector<std::string> Unknowns::names(bool with_turns) const {
  std::vector<std::string> result;
  for (const Unknown& unknown : unknowns_) result.push_back(unknown.name);
  if (!has_turns_ || !with_turns) return result;
  for (const View& view : simulator_.fitted()) {
    for (const char* axis : {"x", "y"})
      result.push_back(fmt::format("the turn of rotation {} about {}", view.rotation, axis));
  }
  return result;
}

std::vector<double> Unknowns::start() const {
  std::vector<double> x;
  for (const Unknown& unknown : unknowns_) x.push_back(unknown.start);
  if (has_turns_) x.resize(x.size() + 2 * simulator_.fitted().size());
  return x;
}

Atoms Unknowns::atoms(const std::vector<double>& x) const {
  Atoms result = simulator_.experiment().crystal().atoms();
  for (std::size_t i = 0; i < unknowns_.size(); ++i) add_scaled(result, x[i] - unknowns_[i].start, unknowns_[i].effect);
  return result;
}

Model Unknowns::model(const std::vector<double>& x, const std::vector<double>& settled) const {
  const Experiment& experiment = simulator_.experiment();
  Model result{experiment.crystal().idealised(atoms(settled)), simulator_.start().mountings};
  for (std::size_t i = 0; i < unknowns_.size(); ++i) add_scaled(result.atoms, x[i] - settled[i], unknowns_[i].effect);
  const std::vector<Refined> thickness = thicknesses(x, {});
  const std::vector<Refined> fractions = twin_fractions(x, {});
  for (std::size_t view = 0; view < result.mountings.size(); ++view) {
    Mounting& own = result.mountings[view];
    const int dataset = experiment.dataset(simulator_.views()[view].rotation);
    if (profile_) own.thicknesses = {profile_->factors[view] * thickness[dataset].value};
    for (std::size_t twin = 0; twin < own.twin_fractions.size(); ++twin)
      own.twin_fractions[twin] = fractions[dataset * own.twin_fractions.size() + twin].value;
    if (const std::size_t first = unknowns_.size() + 2 * view; first < x.size()) own.turn = {x[first], x[first + 1]};
  }
  return result;
}

double Unknowns::part_by(const Unknown& unknown, std::size_t view, const Mounting& gradient) const {
  if (unknown.dataset != simulator_.experiment().dataset(simulator_.views()[view].rotation)) return 0;
  return unknown.twin ? gradient.twin_fractions[*unknown.twin] : profile_->factors[view] * gradient.thicknesses[0];
}

std::vector<double> Unknowns::pull_back(const Model& gradient) const {
  const std::span<const Mounting> fitted = std::span(gradient.mountings).first(simulator_.fitted().size());
  std::vector<double> result;
  for (const Unknown& unknown : unknowns_) {
    double& total = result.emplace_back(inner_product(gradient.atoms, unknown.effect));
    for (std::size_t view = 0; view < fitted.size(); ++view) total += part_by(unknown, view, fitted[view]);
  }
  for (const Mounting& each : fitted.first(has_turns_ ? fitted.size() : 0))
    result.insert(result.end(), each.turn.begin(), each.turn.end());
  return result;
}

std::vector<double> Unknowns::pull_back(const Atoms& by_atoms, std::size_t view, const Mounting& by_mounting) const {
  std::vector<double> result;
  for (const Unknown& unknown : unknowns_)
    result.push_back(inner_product(by_atoms, unknown.effect) + part_by(unknown, view, by_mounting));
  if (has_turns_) result.insert(result.end(), by_mounting.turn.begin(), by_mounting.turn.end());
  return result;
}

double Unknowns::overreach(std::span<const double> x, std::span<const double> shift) const {
  double most = 0;
  for (std::size_t i = 0; i < unknowns_.size(); ++i) {
    const double unit = unknowns_[i].dataset && !unknowns_[i].twin ? x[i] : 1;
    most = std::max(most, std::abs(shift[i]) / (unit * unknowns_[i].longest_shift));
  }
  return most;
}

std::vector<Refined> Unknowns::thicknesses(const std::vector<double>& x, std::span<const double> uncertainties) const {
  if (!profile_) return {};
  std::vector<Refined> result;
  for (const double thickness : profile_->start) result.push_back({thickness});
  for (std::size_t i = 0; i < unknowns_.size(); ++i) {
    if (unknowns_[i].dataset && !unknowns_[i].twin) result[*unknowns_[i].dataset] = refined(x, uncertainties, i);
  }
  return result;
}

std::vector<Refined> Unknowns::twin_fractions(const std::vector<double>& x,
                                              std::span<const double> uncertainties) const {
  const std::vector<Twin>& twins = simulator_.experiment().settings().sample.twins;
  std::vector<Refined> result(simulator_.experiment().measurements().size() * twins.size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = {twins[i % twins.size()].fraction};
  for (std::size_t i = 0; i < unknowns_.size(); ++i) {
    if (unknowns_[i].twin)
      result[*unknowns_[i].dataset * twins.size() + *unknowns_[i].twin] = refined(x, uncertainties, i);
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
