#include "frontends/bloch/refinement/restraints.h"

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"

namespace wholestep::bloch {
namespace {

/// f of a term, given the value and the slope of f there.
BondRestraints::Term composed(BondRestraints::Term term, double value, double slope) {
  for (AtomChange& part : term.gradient) {
    for (double& entry : part.change) entry *= slope;
  }
  return {value, std::move(term.gradient)};
}

}  // namespace

BondRestraints::BondRestraints(const Crystal& crystal, const BondRestraintSettings& settings)
    : settings_(settings), basis_(direct_basis(crystal.structure().cell)) {
  const auto is_free = [&](int site) { return std::ranges::count(crystal.ties(), site, &Tie::site) == 0; };
  for (int site = 0; settings.weight > 0 && site < crystal.atoms().size(); ++site) {
    for (const Bond& bond : bonds_of(crystal.structure(), site)) {
      if (bond.from <= bond.to && is_free(bond.from) && is_free(bond.to)) bonds_.push_back(bond);
    }
  }
}

std::vector<BondRestraints::Term> BondRestraints::penalties(const Atoms& atoms) const {
  std::vector<Term> terms;
  for (const Bond& bond : bonds_) {
    const double share = settings_.weight / size();
    const double stiffness = share / (settings_.sigma * settings_.sigma);
    const Term term = excess(bond, atoms);
    const double e = term.value;
    terms.push_back(settings_.form == RestraintForm::flat ? composed(term, share * std::abs(e), std::copysign(share, e))
                                                          : composed(term, stiffness * e * e, 2 * stiffness * e));
  }
  return terms;
}

std::vector<BondRestraints::Term> BondRestraints::residuals(const Atoms& atoms) const {
  const double precision = std::sqrt(settings_.weight) / settings_.sigma;
  std::vector<Term> terms;
  for (const Bond& bond : bonds_) {
    const Term term = excess(bond, atoms);
    terms.push_back(composed(term, precision * term.value, precision));
  }
  return terms;
}

BondRestraints::Term BondRestraints::excess(const Bond& bond, const Atoms& atoms) const {
  const Vector3 cartesian = times(basis_, bond_vector(bond, atoms));
  const double stretch = length(cartesian) - bond.length;
  const double slack = settings_.form == RestraintForm::flat ? settings_.sigma : 0;
  if (std::abs(stretch) < slack) return {};
  const Vector3 pull = times(transposed(basis_), scaled(1 / length(cartesian), cartesian));
  return {stretch - std::copysign(slack, stretch),
          {{bond.from, make_atom(scaled(-1, pull))}, {bond.to, make_atom(times(transposed(bond.op.rotation), pull))}}};
}

}  // namespace wholestep::bloch
