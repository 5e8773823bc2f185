#include "frontends/bloch/crystal/ties.h"

#include <fmt/core.h>

#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/elements.h"

namespace wholestep::bloch {
namespace {

std::optional<Tie> ride(const Structure& structure, int site) {
  for (const Bond& bond : bonds_of(structure, site)) {
    if (structure.sites[bond.to].atomic_number == hydrogen || shared_site(structure, bond.to)) continue;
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
  return ties;
}

}  // namespace wholestep::bloch
