#include "frontends/bloch/crystal/stereochemistry.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numbers>
#include <utility>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/elements.h"

namespace wholestep::bloch {
namespace {

auto& number_of(auto& cell, int i) { return i < 3 ? cell.lengths[i] : cell.angles[i - 3]; }

Cell moved(Cell cell, double factor, const Cell& change) {
  for (int i = 0; i < 6; ++i) number_of(cell, i) += factor * number_of(change, i);
  return cell;
}

/// For each number of the cell that is free: its standard uncertainty, there and in any that must equal it.
std::vector<Cell> independent_errors(const Structure& structure, Cell uncertainties) {
  constexpr double nudge = 0.1;
  std::vector<Cell> errors;
  for (int i = 0; i < 6; ++i) {
    Cell nudged = structure.cell;
    number_of(nudged, i) += nudge;
    const Cell response = moved(constrained_cell(structure.operators, nudged), -1, structure.cell);
    if (std::abs(number_of(response, i)) < nudge / 10) continue;
    const auto follows = [&](int j) { return std::abs(number_of(response, j) - number_of(response, i)) < nudge / 100; };
    double largest = 0;
    for (int j = i / 3 * 3; j < i / 3 * 3 + 3; ++j) {
      if (follows(j)) largest = std::max(largest, std::exchange(number_of(uncertainties, j), 0));
    }
    Cell& error = errors.emplace_back();
    for (int j = i / 3 * 3; j < i / 3 * 3 + 3; ++j) number_of(error, j) = follows(j) ? largest : 0;
  }
  return errors;
}

/// At zero.
double slope_of(const auto& function, double step) { return (function(step) - function(-step)) / (2 * step); }

class Surveyor {
 public:
  Surveyor(const Structure& structure, std::span<const double> covariance, const Cell& cell_uncertainties)
      : structure_(structure),
        covariance_(covariance),
        cell_errors_(independent_errors(structure, cell_uncertainties)) {}

  [[nodiscard]] double size(const std::vector<PlacedAtom>& atoms) const { return size(atoms, structure_.cell); }

  [[nodiscard]] Dimension measure(const std::vector<PlacedAtom>& atoms) const {
    double variance = 0;
    for (const Cell& error : cell_errors_)
      variance +=
          std::pow(slope_of([&](double by) { return size(atoms, moved(structure_.cell, by, error)); }, 0.01), 2);
    std::map<int, double> gradient;
    for (int k = 0; k < 3 * atoms.size() && !covariance_.empty(); ++k) {
      const int coordinate = 3 * atoms[k / 3].site + k % 3;
      gradient[coordinate] = slope_of([&](double by) { return size(atoms, structure_.cell, coordinate, by); }, 1e-6);
    }
    for (const auto& [i, a] : gradient) {
      for (const auto& [j, b] : gradient) variance += a * b * covariance_[3 * structure_.sites.size() * i + j];
    }
    // What symmetry or a constraint fixes is left with the error of these differences.
    return {atoms, {size(atoms), variance > 1e-12 ? std::sqrt(variance) : 0}};
  }

 private:
  [[nodiscard]] double size(const std::vector<PlacedAtom>& atoms, const Cell& cell, int coordinate = 0,
                            double shift = 0) const {
    const auto place = [&](std::size_t i) {
      Vector3 position = structure_.sites[atoms[i].site].position;
      if (atoms[i].site == coordinate / 3) position[coordinate % 3] += shift;
      return times(direct_basis(cell), image(atoms[i].op, position));
    };
    const gemmi::Vec3 back = to_gemmi(minus(place(0), place(1)));
    if (atoms.size() == 2) return back.length();
    const gemmi::Vec3 on = to_gemmi(minus(place(atoms.size() - 1), place(1)));
    return std::atan2(back.cross(on).length(), back.dot(on)) * 180 / std::numbers::pi;
  }

  const Structure& structure_;
  std::span<const double> covariance_;
  std::vector<Cell> cell_errors_;
};

using Neighbours = std::vector<PlacedAtom>;

Neighbours within(const Structure& structure, int site, const auto& reach_to) {
  Neighbours found;
  for (int other = 0; other < structure.sites.size(); ++other) {
    for (const Bond& bond : contacts(structure, site, other, reach_to(structure.sites[other])))
      found.push_back({other, bond.op});
  }
  return found;
}

Neighbours bonded_to(const Structure& structure, const Surveyor& surveyor, int site) {
  constexpr double widest_in_ring = 80;
  const Neighbours near = within(structure, site, std::bind_front(longest_bond, std::cref(structure.sites[site])));
  Neighbours bonded = near;
  std::erase_if(bonded, [&](const PlacedAtom& far) {
    return std::ranges::any_of(near, [&](const PlacedAtom& bridge) {
      const double onward = surveyor.size({bridge, far});
      return onward > shortest_bond && onward < longest_bond(structure.sites[bridge.site], structure.sites[far.site]) &&
             surveyor.size({{site}, bridge, far}) > widest_in_ring &&
             surveyor.size({{site}, far}) > std::max(onward, surveyor.size({{site}, bridge}));
    });
  });
  return bonded;
}

bool is_one_of(const Site& site, std::initializer_list<std::string_view> symbols) {
  return std::ranges::count(symbols, element_symbol(site.atomic_number)) > 0;
}

void add_hydrogen_bonds(const Structure& structure, const Surveyor& surveyor, int site, const PlacedAtom& donor,
                        std::vector<HydrogenBond>& found) {
  constexpr double beyond_radius = 2;
  constexpr double least_angle = 110;
  const auto reach = [](const Site& other) {
    return is_acceptor(other) ? covalent_radius(other.atomic_number) + beyond_radius : 0;
  };
  for (const PlacedAtom& acceptor : within(structure, site, reach)) {
    if (surveyor.size({donor, {site}, acceptor}) < least_angle) continue;
    found.push_back({surveyor.measure({donor, {site}, acceptor}), surveyor.measure({donor, {site}}).size,
                     surveyor.measure({{site}, acceptor}).size, surveyor.measure({donor, acceptor}).size});
  }
}

}  // namespace

std::vector<PlacedAtom> bonded_neighbours(const Structure& structure, int site) {
  return bonded_to(structure, Surveyor(structure, {}, {}), site);
}

bool are_together(const Structure& structure, const PlacedAtom& a, const PlacedAtom& b) {
  const Site& first = structure.sites[a.site];
  const Site& second = structure.sites[b.site];
  const Vector3 gap = minus(image(a.op, first.position), image(b.op, second.position));
  return !are_alternatives(first.disorder, second.disorder, {}) &&
         length(times(direct_basis(structure.cell), gap)) > shortest_bond;
}

bool is_acceptor(const Site& site) { return is_one_of(site, {"N", "O", "F", "S", "Cl", "Br", "I"}); }

Stereochemistry stereochemistry(const Structure& structure, std::span<const double> covariance,
                                const Cell& cell_uncertainties) {
  const Surveyor surveyor(structure, covariance, cell_uncertainties);
  Stereochemistry all;
  for (int site = 0; site < structure.sites.size(); ++site) {
    const Neighbours bonded = bonded_to(structure, surveyor, site);
    for (auto first = bonded.begin(); first != bonded.end(); ++first) {
      if (first->site >= site) all.bonds.push_back(surveyor.measure({{site}, *first}));
      for (auto second = first + 1; second != bonded.end(); ++second) {
        if (are_together(structure, *first, *second)) all.angles.push_back(surveyor.measure({*first, {site}, *second}));
      }
      if (structure.sites[site].atomic_number == hydrogen && is_one_of(structure.sites[first->site], {"N", "O"}))
        add_hydrogen_bonds(structure, surveyor, site, *first, all.hydrogen_bonds);
    }
  }
  return all;
}

Estimate estimated_volume(const Structure& structure, const Cell& cell_uncertainties) {
  Estimate result{volume(structure.cell)};
  for (const Cell& error : independent_errors(structure, cell_uncertainties)) {
    result.uncertainty = std::hypot(
        result.uncertainty, slope_of([&](double by) { return volume(moved(structure.cell, by, error)); }, 0.01));
  }
  return result;
}

Cell constrained_uncertainties(const Structure& structure, const Cell& cell_uncertainties) {
  Cell total;
  for (const Cell& error : independent_errors(structure, cell_uncertainties)) total = moved(total, 1, error);
  return total;
}

}  // namespace wholestep::bloch
