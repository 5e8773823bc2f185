#include "frontends/bloch/crystal/hydrogens.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/names.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/elements.h"

namespace wholestep::bloch {
namespace {

using gemmi::Vec3;

constexpr int carbon = 6;
constexpr int nitrogen = 7;
constexpr int oxygen = 8;

double distance_to_hydrogen(int element) {
  if (element == carbon) return 1.09;
  if (element == nitrogen) return 1.03;
  return element == oxygen ? 0.98 : covalent_radius(element) + 0.35;
}

Atoms positions_of(const Structure& structure) {
  Atoms atoms;
  for (const Site& site : structure.sites) atoms.push_back(make_atom(site.position));
  return atoms;
}

/// In Å.
Vec3 way_to(const Structure& structure, const Atoms& atoms, int from, const PlacedAtom& to) {
  return to_gemmi(
      times(direct_basis(structure.cell), minus(image(to.op, position_of(atoms[to.site])), position_of(atoms[from]))));
}

/// Less hydrogens, the large cations that only lie near, and all but the first of any alternatives.
std::vector<PlacedAtom> skeleton_around(const Structure& structure, int site) {
  constexpr double radius_of_cations = 1.4;
  std::vector<PlacedAtom> kept;
  for (const PlacedAtom& near : bonded_neighbours(structure, site)) {
    const Site& other = structure.sites[near.site];
    const auto stands_for_it = [&](const PlacedAtom& earlier) { return !are_together(structure, earlier, near); };
    const bool is_bulky = covalent_radius(other.atomic_number) > radius_of_cations;
    if (other.atomic_number != hydrogen && !is_bulky && std::ranges::none_of(kept, stands_for_it)) kept.push_back(near);
  }
  return kept;
}

/// A hydroxyl faces the nearest atom that can accept it. Any other group is staggered against the bonds of its
/// neighbour.
void choose_landmark(const Structure& structure, HydrogenGroup& group) {
  constexpr double longest_hydrogen_bond = 3.3;
  const Atoms atoms = positions_of(structure);
  const PlacedAtom& neighbour = group.neighbours.front();
  const Vec3 bond = way_to(structure, atoms, group.parent, neighbour);
  for (const auto& [site, op] : skeleton_around(structure, neighbour.site)) {
    const PlacedAtom beyond{site, {times(neighbour.op.rotation, op.rotation), image(neighbour.op, op.translation)}};
    if (way_to(structure, atoms, group.parent, beyond).cross(bond).length() > 0.3) group.landmark = beyond;
  }
  double nearest = longest_hydrogen_bond;
  for (int other = 0; group.sites.size() == 1 && other < structure.sites.size(); ++other) {
    if (!is_acceptor(structure.sites[other])) continue;
    for (const Bond& contact : contacts(structure, group.parent, other, nearest)) {
      const double angle = gemmi::deg(way_to(structure, atoms, group.parent, {other, contact.op}).angle(bond));
      if (angle < 80 || angle > 140 || contact.length > nearest) continue;
      nearest = contact.length;
      group.landmark = {other, contact.op};
      group.faces_landmark = true;
    }
  }
}

/// Spaced evenly around a cone. Its axis points away from the neighbours.
std::vector<Vector3> ideal_positions(const Structure& structure, const Atoms& atoms, const HydrogenGroup& group) {
  const int element = structure.sites[group.parent].atomic_number;
  const std::size_t count = group.sites.size();
  const auto towards = [&](const PlacedAtom& atom) { return way_to(structure, atoms, group.parent, atom); };
  Vec3 axis;
  for (const PlacedAtom& neighbour : group.neighbours) axis -= towards(neighbour).normalized();
  axis = axis.normalized();

  Vec3 side = towards(group.landmark) * (group.faces_landmark ? 1 : -1);
  double opening = 70.5;
  if (group.neighbours.size() > 1) {
    side = towards(group.neighbours[0]).cross(towards(group.neighbours[1]));
    opening = count == 2 ? 54 : 0;
  } else if (count == 2) {
    opening = element == oxygen ? 52.5 : 60;
  } else if (count == 1 && element == carbon) {
    opening = 0;
  }
  // With nothing to go by, as in methanol, any turn will do.
  if (side.cross(axis).length() < 1e-3) side = axis.cross(Vec3(0.36, 0.48, 0.8));
  side = (side - axis * side.dot(axis)).normalized();

  std::vector<Vector3> positions;
  for (std::size_t k = 0; k < count; ++k) {
    const double turn = gemmi::rad(360.0 * k / count);
    const Vec3 across = side * std::cos(turn) + axis.cross(side) * std::sin(turn);
    const Vec3 bond = axis * std::cos(gemmi::rad(opening)) + across * std::sin(gemmi::rad(opening));
    positions.push_back(plus(position_of(atoms[group.parent]), times(inverse(direct_basis(structure.cell)),
                                                                     plain(bond * distance_to_hydrogen(element)))));
  }
  return positions;
}

void require_settled(const Structure& structure, const HydrogenGroup& group, const std::string& key) {
  Vec3 lean;
  for (const PlacedAtom& neighbour : group.neighbours)
    lean += way_to(structure, positions_of(structure), group.parent, neighbour).normalized();
  if (lean.length() > 0.3 && group.neighbours.size() + group.sites.size() <= 4) return;
  throw InputError(fmt::format(
      "{} cannot be placed on {}, which is bonded to {} other than hydrogen: {}", key,
      structure.sites[group.parent].label, group.neighbours.size(),
      group.neighbours.empty() ? "take them from the difference potential" : "they leave no room for so many"));
}

void add_sites(Structure& structure, HydrogenGroup& group) {
  const Site parent = structure.sites[group.parent];
  const std::size_t first = structure.sites.size();
  const std::vector<Vector3> positions = ideal_positions(structure, positions_of(structure), group);
  double in_cell = 0;
  for (std::size_t k = 0; k < positions.size(); ++k) {
    const auto makes_it = [&](const Site& site) {
      return operator_between(structure.operators, site.position, positions[k]) != nullptr;
    };
    if (std::ranges::any_of(std::span(structure.sites).subspan(first), makes_it)) continue;
    group.sites[k] = static_cast<int>(structure.sites.size());
    structure.sites.push_back(
        {fmt::format("H{}{}", k + 1, parent.label), hydrogen, positions[k], 1, parent.u_iso, {}, parent.disorder});
    in_cell += atoms_in_cell(structure.operators, structure.sites.back());
  }
  // A group with less symmetry than its site is disordered over the images.
  for (Site& site : std::span(structure.sites).subspan(first))
    site.occupancy = positions.size() * atoms_in_cell(structure.operators, parent) / in_cell;
}

void remove_hydrogens_of(Structure& structure, const std::vector<int>& parents) {
  std::vector<Site> kept;
  for (int site = 0; site < structure.sites.size(); ++site) {
    const std::vector<Bond> bonds =
        structure.sites[site].atomic_number == hydrogen ? bonds_of(structure, site) : std::vector<Bond>();
    if (bonds.empty() || std::ranges::count(parents, bonds.front().to) == 0) kept.push_back(structure.sites[site]);
  }
  structure.sites = std::move(kept);
}

}  // namespace

std::vector<HydrogenGroup> add_hydrogens(Structure& structure, const std::map<std::string, int>& counts) {
  const auto key_of = [](const std::string& names) { return "inputs.add_hydrogens." + names; };
  for (const auto& [names, count] : counts)
    remove_hydrogens_of(structure, sites_named(structure, key_of(names), AtomNames{names}));
  std::map<int, HydrogenGroup> by_parent;
  for (const auto& [names, count] : counts) {
    for (const int parent : sites_named(structure, key_of(names), AtomNames{names})) {
      HydrogenGroup group{
          parent, skeleton_around(structure, parent), {parent}, false, std::vector<std::optional<int>>(count)};
      require_settled(structure, group, key_of(names));
      if (group.neighbours.size() == 1) choose_landmark(structure, group);
      if (by_parent.emplace(parent, std::move(group)).second) continue;
      throw InputError(fmt::format("{} names {} a second time", key_of(names), structure.sites[parent].label));
    }
  }
  std::vector<HydrogenGroup> groups;
  for (const auto& [parent, group] : by_parent) add_sites(structure, groups.emplace_back(group));
  return groups;
}

Atoms with_ideal_hydrogens(const Structure& structure, std::span<const HydrogenGroup> groups, Atoms atoms) {
  for (const HydrogenGroup& group : groups) {
    const std::vector<Vector3> positions = ideal_positions(structure, atoms, group);
    for (std::size_t k = 0; k < positions.size(); ++k) {
      if (group.sites[k]) std::ranges::copy(positions[k], atoms[*group.sites[k]].begin() + position_slot);
    }
  }
  return atoms;
}

}  // namespace wholestep::bloch
