#include "frontends/bloch/crystal/ties.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/elements.h"

namespace wholestep::bloch {
namespace {

/// Of the sites in one place the first carries the hydrogen, unless that is of another one's disorder group.
bool can_carry(const Structure& structure, int parent, const Disorder& rider) {
  const Site& site = structure.sites[parent];
  if (site.atomic_number == hydrogen) return false;
  return !shared_site(structure, parent) || (!rider.group.empty() && rider == site.disorder);
}

std::optional<Tie> ride(const Structure& structure, int site) {
  for (const Bond& bond : bonds_of(structure, site)) {
    if (!can_carry(structure, bond.to, structure.sites[site].disorder)) continue;
    return Tie{Tie::Kind::riding, site, bond.to, bond.op.rotation};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Tie> shared_site(const Structure& structure, int site) {
  for (int parent = 0; parent < site; ++parent) {
    for (const SymmetryOperator& op : structure.operators) {
      if (same_place(image(op, structure.sites[parent].position), structure.sites[site].position)) {
        return Tie{Tie::Kind::shared_site, site, parent, op.rotation};
      }
    }
  }
  return std::nullopt;
}

bool rides(std::span<const Tie> ties, int site) {
  const auto own = std::ranges::find(ties, site, &Tie::site);
  return own != ties.end() && (own->kind == Tie::Kind::riding || rides(ties, own->parent));
}

std::vector<Tie> find_ties(const Structure& structure, bool riding_hydrogens, const Warn& warn) {
  std::vector<Tie> ties;
  for (int site = 0; site < structure.sites.size(); ++site) {
    std::optional<Tie> tie = shared_site(structure, site);
    if (!tie && riding_hydrogens && structure.sites[site].atomic_number == hydrogen) {
      tie = ride(structure, site);
      if (!tie)
        warn(fmt::format("{} is bonded to no atom that it could ride on, so it is free", structure.sites[site].label));
    }
    if (tie) ties.push_back(*tie);
  }
  const std::vector<Tie> in_site_order = ties;
  std::ranges::stable_partition(ties, [&](const Tie& tie) { return !rides(in_site_order, tie.site); });
  return ties;
}

}  // namespace wholestep::bloch
