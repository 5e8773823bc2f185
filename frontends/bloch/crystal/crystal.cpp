#include "frontends/bloch/crystal/crystal.h"

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/site_symmetry.h"
#include "frontends/bloch/crystal/sites.h"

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

/// What site symmetry and the ties leave free. The sites that share a place keep the sum of their occupancies.
std::vector<Freedom> find_freedoms(const Structure& structure, std::span<const Tie> ties,
                                   const TrainableSettings& trainable) {
  const int origin_holder = anchor(structure, ties);
  std::vector<Freedom> freedoms;
  for (int site = 0; site < structure.sites.size(); ++site) {
    const auto tie = std::ranges::find(ties, site, &Tie::site);
    if (trainable.positions && tie == ties.end()) add_positions(freedoms, structure, site, site == origin_holder);
    if (trainable.adp && (tie == ties.end() || !tie->takes_u)) add_displacements(freedoms, structure, site);
  }
  for (Freedom& freedom : freedoms) freedom.effect = with_followers(structure, ties, freedom.effect);
  for (int site = 0; trainable.occupancy && site < structure.sites.size(); ++site) {
    add_occupancy(freedoms, structure, ties, site);
  }
  return freedoms;
}

/// The starting atoms, with the dependent components of U overwritten.
Atoms constrained_atoms(const Structure& structure, std::span<const Tie> ties) {
  Atoms atoms;
  for (const Site& site : structure.sites) atoms.push_back(make_atom(site.position, {}, site.occupancy));
  for (const Freedom& freedom : find_freedoms(structure, ties, {.positions = false, .adp = true, .occupancy = false})) {
    add_scaled(atoms, freedom.start, freedom.effect);
  }
  return atoms;
}

}  // namespace

Crystal::Crystal(const Structure& stated, const Settings& settings, const Warn& warn)
    : structure_(select_sites(stated, settings.inputs, warn)),
      ties_(find_ties(structure_, settings.refinement.hydrogens == Hydrogens::riding, warn)),
      atoms_(constrained_atoms(structure_, ties_)),
      freedoms_(find_freedoms(structure_, ties_, settings.refinement.trainable)) {
  // A site that takes its U from another is anisotropic exactly if that is.
  for (const Tie& tie : ties_) {
    if (tie.takes_u) structure_.sites[tie.site].u_aniso = structure_.sites[tie.parent].u_aniso;
  }
  structure_ = with_atoms(structure_, atoms_);
  for (const Site& site : structure_.sites) images_.push_back(bloch::images(structure_.operators, site.position));
}

int Crystal::multiplicity(int site) const {
  int count = 0;
  for (const Image& image : images_[site]) count += image.copies;
  return count;
}

}  // namespace wholestep::bloch
