#include "frontends/bloch/crystal/ties.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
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

bool have_same_u(const Structure& structure, const Tie& tie) {
  const Site& site = structure.sites[tie.site];
  const Site& parent = structure.sites[tie.parent];
  const auto are_close = [](double a, double b) { return std::abs(a - b) < 5e-5; };
  if (!site.u_aniso || !parent.u_aniso) return !site.u_aniso && !parent.u_aniso && are_close(site.u_iso, parent.u_iso);
  const Matrix3 turned = congruent(tie.rotation, u_star(structure.cell, *parent.u_aniso));
  return std::ranges::equal(*site.u_aniso, from_u_star(structure.cell, turned), are_close);
}

}  // namespace

std::optional<Tie> shared_site(const Structure& structure, int site) {
  for (int parent = 0; parent < site; ++parent) {
    const SymmetryOperator* op =
        operator_between(structure.operators, structure.sites[parent].position, structure.sites[site].position);
    if (op != nullptr) return Tie{Tie::Kind::shared_site, site, parent, op->rotation};
  }
  return std::nullopt;
}

bool rides(std::span<const Tie> ties, int site) {
  const auto own = std::ranges::find(ties, site, &Tie::site);
  return own != ties.end() && (own->kind == Tie::Kind::riding || rides(ties, own->parent));
}

std::vector<Tie> find_ties(const Structure& structure, int first_rider, const Warn& warn) {
  std::vector<Tie> ties;
  for (int site = 0; site < structure.sites.size(); ++site) {
    std::optional<Tie> tie = shared_site(structure, site);
    const bool may_ride = site >= first_rider && structure.sites[site].atomic_number == hydrogen;
    if (tie) tie->takes_u = rides(ties, tie->parent) || have_same_u(structure, *tie);
    if (!tie && may_ride) {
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
