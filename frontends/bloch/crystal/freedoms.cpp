#include "frontends/bloch/crystal/freedoms.h"

#include <algorithm>
#include <map>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/names.h"
#include "frontends/bloch/crystal/site_symmetry.h"

namespace wholestep::bloch {
namespace {

constexpr double riding_factor = 1.2;

std::vector<SymmetryOperator> stabiliser_of(const Structure& structure, int site) {
  return stabiliser(structure.operators, structure.sites[site].position);
}

bool is_tied(std::span<const Tie> ties, int site) { return std::ranges::find(ties, site, &Tie::site) != ties.end(); }

/// What a tied site makes of its parent's change of position and of its U, within its own symmetry.
Atom inherited(const Structure& structure, const Tie& tie, const Atom& parent) {
  const std::vector<SymmetryOperator> own = stabiliser_of(structure, tie.site);
  const double share = tie.takes_u ? 1 : 0;
  const double factor = tie.kind == Tie::Kind::riding ? riding_factor : share;
  const Matrix3 turned = congruent(tie.rotation, u_star(structure.cell, displacements_of(parent)));
  return make_atom(times(mean_rotation(own), times(tie.rotation, position_of(parent))),
                   from_u_star(structure.cell, scaled(factor, symmetrised(own, turned))));
}

SparseAtoms with_followers(const Structure& structure, std::span<const Tie> ties, SparseAtoms effect) {
  for (const Tie& tie : ties) {
    const auto parent = std::ranges::find(effect, tie.parent, &AtomChange::site);
    if (parent != effect.end()) effect.push_back({tie.site, inherited(structure, tie, parent->change)});
  }
  return effect;
}

/// The site that holds the origin along any polar direction: the strongest scatterer that is free.
int anchor(const Structure& structure, std::span<const Tie> ties) {
  const auto strength = [&](int i) {
    return is_tied(ties, i) ? -1 : structure.sites[i].atomic_number * structure.sites[i].occupancy;
  };
  int strongest = 0;
  for (int i = 1; i < structure.sites.size(); ++i) {
    if (strength(i) > strength(strongest)) strongest = i;
  }
  return strongest;
}

/// x = x0 + P (p - x0), where P is the mean rotation of the stabiliser.
void add_positions(std::vector<Freedom>& freedoms, const Structure& structure, int site, bool holds_origin) {
  const Matrix3 projector = mean_rotation(stabiliser_of(structure, site));
  const std::vector<int> needed =
      independent_axes(projector, holds_origin ? mean_rotation(structure.operators) : Matrix3{});
  for (int axis = 0; axis < 3; ++axis) {
    const Vector3 direction = transposed(projector)[axis];
    if (direction == Vector3{}) continue;
    freedoms.push_back({.site = site,
                        .slot = position_slot + axis,
                        .start = structure.sites[site].position[axis],
                        .effect = {{site, make_atom(direction)}},
                        .redundant = std::ranges::find(needed, axis) == needed.end()});
  }
}

void add_displacements(std::vector<Freedom>& freedoms, const Structure& structure, int site) {
  const Site& stated = structure.sites[site];
  if (!stated.u_aniso) {
    freedoms.push_back(
        {site, u_slot, stated.u_iso, {{site, make_atom({}, isotropic_displacements(structure.cell, 1))}}});
    return;
  }
  for (const auto& [component, u] : free_components(structure.cell, stabiliser_of(structure, site))) {
    freedoms.push_back({site, u_slot + component, (*stated.u_aniso)[component], {{site, make_atom({}, u)}}});
  }
}

/// A rider keeps its ratio to its parent, since it may itself be disordered over several places.
SparseAtoms with_rider_occupancies(const Structure& structure, std::span<const Tie> ties, SparseAtoms effect) {
  for (const Tie& tie : ties) {
    const auto parent = std::ranges::find(effect, tie.parent, &AtomChange::site);
    if (parent == effect.end() || !rides(ties, tie.site)) continue;
    const double of_parent = structure.sites[tie.parent].occupancy;
    const double ratio = of_parent > 0 ? structure.sites[tie.site].occupancy / of_parent : 1;
    effect.push_back({tie.site, make_atom({}, {}, ratio * parent->change[occupancy_slot])});
  }
  return effect;
}

void add_occupancy(std::vector<Freedom>& freedoms, const Structure& structure, std::span<const Tie> ties, int site) {
  if (rides(ties, site)) return;
  SparseAtoms effect{{site, make_atom({}, {}, 1)}};
  for (const Tie& tie : ties) {
    if (tie.kind != Tie::Kind::shared_site) continue;
    if (tie.parent == site) return;
    if (tie.site == site) effect.push_back({tie.parent, make_atom({}, {}, -1)});
  }
  freedoms.push_back(
      {site, occupancy_slot, structure.sites[site].occupancy, with_rider_occupancies(structure, ties, effect)});
}

/// Each group of an assembly but the first gains what that loses. A group that is alone is free.
void add_group_occupancies(std::vector<Freedom>& freedoms, const Structure& structure, std::span<const Tie> ties,
                           const std::string& assembly) {
  auto groups = disorder_groups(structure, assembly);
  for (auto& [name, sites] : groups) std::erase_if(sites, [&](int site) { return rides(ties, site); });
  std::erase_if(groups, [](const auto& group) { return group.second.empty(); });
  for (const auto& [name, sites] : groups) {
    if (groups.size() > 1 && name == groups.begin()->first) continue;
    SparseAtoms effect;
    for (const int site : sites) effect.push_back({site, make_atom({}, {}, 1)});
    for (const int site : groups.size() > 1 ? groups.begin()->second : std::vector<int>())
      effect.push_back({site, make_atom({}, {}, -1)});
    freedoms.push_back({sites.front(), occupancy_slot, structure.sites[sites.front()].occupancy,
                        with_rider_occupancies(structure, ties, effect)});
  }
}

/// What is said of one of the sites in a place holds for all that they share.
std::vector<TrainableSettings> trainable_places(const Structure& structure, std::span<const Tie> ties,
                                                const RefinementSettings& settings) {
  std::vector<TrainableSettings> sites = trainable_sites(structure, settings);
  const auto share = [&](const Tie& tie, bool TrainableSettings::* flag) {
    if (sites[tie.site].*flag != sites[tie.parent].*flag)
      sites[tie.site].*flag = sites[tie.parent].*flag = !(settings.trainable.*flag);
  };
  for (const Tie& tie : ties) {
    if (tie.kind != Tie::Kind::shared_site) continue;
    share(tie, &TrainableSettings::positions);
    share(tie, &TrainableSettings::occupancy);
    if (tie.takes_u) share(tie, &TrainableSettings::adp);
  }
  return sites;
}

}  // namespace

std::vector<Freedom> find_freedoms(const Structure& structure, std::span<const Tie> ties,
                                   const RefinementSettings& settings) {
  const std::vector<TrainableSettings> trainable = trainable_places(structure, ties, settings);
  int origin_holder = anchor(structure, ties);
  for (int site = 0; site < trainable.size(); ++site) {
    if (!trainable[site].positions && !is_tied(ties, site)) origin_holder = site;
  }
  std::vector<Freedom> freedoms;
  for (int site = 0; site < trainable.size(); ++site) {
    const auto tie = std::ranges::find(ties, site, &Tie::site);
    if (trainable[site].positions && tie == ties.end()) add_positions(freedoms, structure, site, site == origin_holder);
    if (trainable[site].adp && (tie == ties.end() || !tie->takes_u)) add_displacements(freedoms, structure, site);
  }
  for (Freedom& freedom : freedoms) freedom.effect = with_followers(structure, ties, freedom.effect);
  for (int site = 0; site < trainable.size(); ++site) {
    if (trainable[site].occupancy && !settings.disorder.contains(structure.sites[site].disorder.assembly))
      add_occupancy(freedoms, structure, ties, site);
  }
  for (const auto& [assembly, groups] : settings.disorder) add_group_occupancies(freedoms, structure, ties, assembly);
  return freedoms;
}

Atoms constrained_atoms(const Structure& structure, std::span<const Tie> ties) {
  Atoms atoms;
  for (const Site& site : structure.sites) atoms.push_back(make_atom(site.position, {}, site.occupancy));
  for (const Freedom& freedom : find_freedoms(structure, ties, {.trainable = {.positions = false}})) {
    add_scaled(atoms, freedom.start, freedom.effect);
  }
  return atoms;
}

}  // namespace wholestep::bloch
