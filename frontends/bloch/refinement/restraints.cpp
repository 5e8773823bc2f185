#include "frontends/bloch/refinement/restraints.h"

#include <fmt/core.h>
#include <wholestep/derivatives.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <numbers>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/names.h"
#include "frontends/bloch/elements.h"

namespace wholestep::bloch {
namespace {

/// f of a term, given the value and the slope of f there.
Restraints::Term composed(Restraints::Term term, double value, double slope) {
  for (AtomChange& part : term.gradient) {
    for (double& entry : part.change) entry *= slope;
  }
  return {value, std::move(term.gradient)};
}

/// From [dimensions, 2 or 3, 3] in Å: distances, or angles at the middle point.
Tensor sizes_of(const Tensor& points) {
  const auto from_middle = [&](int i) { return slice(points, 1, i, i + 1) - slice(points, 1, 1, 2); };
  // The small addend leaves a straight angle with a gradient.
  const auto norm = [](const Tensor& v) { return sqrt(sum(square(v), 2, true) + 1e-24); };
  if (points.shape()[1] == 2) return norm(from_middle(0));
  const Tensor a = from_middle(0) / norm(from_middle(0));
  const Tensor b = from_middle(2) / norm(from_middle(2));
  return 360 / std::numbers::pi * arctan2(norm(a - b), norm(a + b));
}

/// The sites for each of so many names.
std::vector<std::vector<int>> ends_named(const Structure& structure, const std::string& key, const std::string& text,
                                         std::size_t count) {
  std::vector<std::vector<int>> ends;
  for (const std::string& name : names_in(structure, text)) ends.push_back(sites_named(structure, key, name));
  if (ends.size() != count)
    throw InputError(fmt::format("{} must name {} atoms, but names {}", key, count, ends.size()));
  return ends;
}

/// The images of some sites that are bonded to another.
std::vector<PlacedAtom> bonded_among(const Structure& structure, int site, const std::vector<int>& others) {
  std::vector<PlacedAtom> bonded = bonded_neighbours(structure, site);
  std::erase_if(bonded, [&](const PlacedAtom& atom) { return std::ranges::count(others, atom.site) == 0; });
  return bonded;
}

void require_use(bool applies, const std::string& key, std::string_view reason) {
  if (!applies) throw InputError(fmt::format("{} restrains nothing: {}", key, reason));
}

/// The coefficients of a site's U that give a' U b for an image of it, with a and b in Cartesian axes.
AtomChange component_of(const Cell& cell, const PlacedAtom& atom, const Vector3& a, const Vector3& b, double factor) {
  Displacements coefficients{};
  for (std::size_t k = 0; k < coefficients.size(); ++k) {
    Displacements unit{};
    unit[k] = factor;
    coefficients[k] = dot(a, times(congruent(times(direct_basis(cell), atom.op.rotation), u_star(cell, unit)), b));
  }
  return {atom.site, make_atom({}, coefficients)};
}

AtomChange equivalent_of(const Cell& cell, int site, double factor) {
  Displacements weights = u_equivalent_weights(cell);
  for (double& weight : weights) weight *= factor;
  return {site, make_atom({}, weights)};
}

constexpr std::array<std::array<int, 2>, 6> tensor_components{{{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}}};

}  // namespace

Restraints::Restraints(const Crystal& crystal, const RestraintSettings& settings)
    : bonds_(settings.bonds), basis_(direct_basis(crystal.structure().cell)) {
  const Structure& structure = crystal.structure();
  if (bonds_.weight > 0) hold_bonds(crystal);
  for (const auto& [names, target] : settings.distances) add_distances(structure, names, target);
  for (const auto& [names, target] : settings.angles) add_angles(structure, names, target);
  for (const auto& [names, target] : settings.displacements)
    add_spheres(structure, "refinement.restraints.displacements." + names, names, target);
  for (const auto& [names, sigma] : settings.isotropic)
    add_spheres(structure, "refinement.restraints.isotropic." + names, names, {0, sigma});
  for (const auto& [names, sigma] : settings.similar)
    add_neighbours(structure, "refinement.restraints.similar." + names, names, sigma, /*along_bond=*/false);
  for (const auto& [names, sigma] : settings.rigid)
    add_neighbours(structure, "refinement.restraints.rigid." + names, names, sigma, /*along_bond=*/true);
}

void Restraints::hold_bonds(const Crystal& crystal) {
  const auto is_free = [&](int site) { return std::ranges::count(crystal.ties(), site, &Tie::site) == 0; };
  for (int site = 0; site < crystal.atoms().size(); ++site) {
    for (const auto& [from, to, op, length] : bonds_of(crystal.structure(), site)) {
      if (from > to || !is_free(from) || !is_free(to)) continue;
      distances_.push_back({{{from}, {to, op}},
                            {length, bonds_.sigma / std::sqrt(bonds_.weight)},
                            bonds_.form == RestraintForm::flat ? bonds_.sigma : 0});
    }
  }
  held_bonds_ = distances_.size();
}

// Two single atoms need not be bonded. The image that is meant is then the one nearest to the target.
void Restraints::add_distances(const Structure& structure, const std::string& names, const Target& target) {
  const std::string key = "refinement.restraints.distances." + names;
  const auto ends = ends_named(structure, key, names, 2);
  const std::size_t before = distances_.size();
  for (const int site : ends[0]) {
    const bool is_at_both_ends = std::ranges::count(ends[1], site) > 0;
    for (const PlacedAtom& other : bonded_among(structure, site, ends[1])) {
      const bool comes_twice = is_at_both_ends && std::ranges::count(ends[0], other.site) > 0;
      if (!comes_twice || site <= other.site) distances_.push_back({{{site}, other}, target});
    }
  }
  if (distances_.size() > before) return;
  require_use(ends[0].size() + ends[1].size() == 2, key, "no such atoms are bonded");
  const std::vector<Bond> near = contacts(structure, ends[0][0], ends[1][0], target.value + 1);
  require_use(!near.empty(), key, "they are over 1 Å further apart than its target");
  const Bond meant = std::ranges::min(near, {}, [&](const Bond& bond) { return std::abs(bond.length - target.value); });
  distances_.push_back({{{meant.from}, {meant.to, meant.op}}, target});
}

void Restraints::add_angles(const Structure& structure, const std::string& names, const Target& target) {
  const std::string key = "refinement.restraints.angles." + names;
  const auto ends = ends_named(structure, key, names, 3);
  const auto is_at = [&](int end, const PlacedAtom& atom) { return std::ranges::count(ends[end], atom.site) > 0; };
  const std::size_t before = angles_.size();
  for (const int vertex : ends[1]) {
    const std::vector<PlacedAtom> arms = bonded_neighbours(structure, vertex);
    for (auto a = arms.begin(); a != arms.end(); ++a) {
      for (auto b = arms.begin(); b != a; ++b) {
        if (are_together(structure, *a, *b) && ((is_at(0, *a) && is_at(2, *b)) || (is_at(2, *a) && is_at(0, *b))))
          angles_.push_back({{*a, {vertex}, *b}, target});
      }
    }
  }
  require_use(angles_.size() > before, key, "the middle atom is not bonded to both of the others");
}

// A target of 0 stands for the atom's own U_eq.
void Restraints::add_spheres(const Structure& structure, const std::string& key, const std::string& names,
                             const Target& target) {
  const std::size_t before = displacements_.size();
  for (const int site : sites_named(structure, key, AtomNames{names})) {
    if (!structure.sites[site].u_aniso) {
      if (target.value > 0) displacements_.push_back({{equivalent_of(structure.cell, site, 1)}, target});
      continue;
    }
    for (const auto& [i, j] : tensor_components) {
      SparseAtoms coefficients{component_of(structure.cell, {site}, identity3[i], identity3[j], 1)};
      if (i == j && target.value == 0) coefficients.push_back(equivalent_of(structure.cell, site, -1));
      displacements_.push_back({coefficients, {i == j ? target.value : 0, target.sigma}});
    }
  }
  require_use(displacements_.size() > before, key, "none of these atoms is anisotropic");
}

void Restraints::add_neighbours(const Structure& structure, const std::string& key, const std::string& names,
                                double sigma, bool along_bond) {
  std::vector<int> sites = sites_named(structure, key, AtomNames{names});
  std::erase_if(sites, [&](int site) { return structure.sites[site].atomic_number == hydrogen; });
  const std::size_t before = displacements_.size();
  for (const int site : sites) {
    for (const PlacedAtom& other : bonded_among(structure, site, sites)) {
      if (other.site <= site) continue;
      const auto equate = [&](const Vector3& a, const Vector3& b) {
        displacements_.push_back(
            {{component_of(structure.cell, {site}, a, b, 1), component_of(structure.cell, other, a, b, -1)},
             {0, sigma}});
      };
      if (along_bond || (!structure.sites[site].u_aniso && !structure.sites[other.site].u_aniso)) {
        const Vector3 bond =
            times(basis_, minus(image(other.op, structure.sites[other.site].position), structure.sites[site].position));
        equate(bond, scaled(1 / dot(bond, bond), bond));
      } else {
        for (const auto& [i, j] : tensor_components) equate(identity3[i], identity3[j]);
      }
    }
  }
  require_use(displacements_.size() > before, key, "no two of these atoms, other than hydrogens, are bonded");
}

void Restraints::append_residuals(const std::vector<OnDimension>& dimensions, const Atoms& atoms,
                                  std::vector<Term>& terms) const {
  if (dimensions.empty()) return;
  std::vector<double> points;
  for (const OnDimension& dimension : dimensions) {
    for (const auto& [site, op] : dimension.atoms)
      std::ranges::copy(times(basis_, image(op, position_of(atoms[site]))), std::back_inserter(points));
  }
  const auto total_and_each = [](const Tensor& at) { return std::pair{sum(sizes_of(at)), sizes_of(at)}; };
  const auto [sizes, gradient] =
      value_and_grad(total_and_each)(Array({std::ssize(dimensions), std::ssize(dimensions.front().atoms), 3}, points));
  const double* size = sizes.second.array().values<double>().data();
  const double* pull = gradient.array().values<double>().data();
  for (const auto& [placed, target, slack] : dimensions) {
    const double gap = *size++ - target.value;
    Term term;
    for (const auto& [site, op] : placed) {
      term.gradient.push_back(
          {site, make_atom(times(transposed(times(basis_, op.rotation)), Vector3{pull[0], pull[1], pull[2]}))});
      pull += 3;
    }
    terms.push_back(std::abs(gap) < slack
                        ? Term()
                        : composed(term, (gap - std::copysign(slack, gap)) / target.sigma, 1 / target.sigma));
  }
}

std::vector<Restraints::Term> Restraints::residuals(const Atoms& atoms) const {
  std::vector<Term> terms;
  append_residuals(distances_, atoms, terms);
  append_residuals(angles_, atoms, terms);
  for (const auto& [coefficients, target] : displacements_)
    terms.push_back(composed({0, coefficients}, (inner_product(atoms, coefficients) - target.value) / target.sigma,
                             1 / target.sigma));
  return terms;
}

std::vector<Restraints::Term> Restraints::penalties(const Atoms& atoms) const {
  std::vector<Term> terms = residuals(atoms);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const double r = terms[i].value;
    const double share = 1.0 / (i < held_bonds_ ? held_bonds_ : terms.size() - held_bonds_);
    if (i < held_bonds_ && bonds_.form == RestraintForm::flat) {
      const double slope = share * bonds_.sigma * std::sqrt(bonds_.weight);
      terms[i] = composed(terms[i], slope * std::abs(r), std::copysign(slope, r));
    } else {
      terms[i] = composed(terms[i], share * r * r, 2 * share * r);
    }
  }
  return terms;
}

std::string restraint_that_holds(const Site& site) {
  if (site.u_aniso && site.u_iso > 0)
    return fmt::format("refinement.restraints.isotropic: {{{}: {:.1g}}}", site.label, site.u_iso / 20);
  return fmt::format("refinement.restraints.displacements: {{{}: {}}}", site.label,
                     site.atomic_number == hydrogen ? "[0.03, 0.001]" : "[0.01, 0.0003]");
}

}  // namespace wholestep::bloch
