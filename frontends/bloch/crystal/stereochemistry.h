#pragma once

#include <span>
#include <vector>

#include "frontends/bloch/structure.h"

// The distances and angles that a paper lists, in Å and degrees.

namespace wholestep::bloch {

struct PlacedAtom {
  int site = 0;
  /// It includes the lattice translation.
  SymmetryOperator op;
};

struct Estimate {
  double value = 0;
  double uncertainty = 0;
};

/// The distance between two atoms, or the angle at the middle one of three.
struct Dimension {
  std::vector<PlacedAtom> atoms;
  Estimate size;
};

struct HydrogenBond {
  /// Of the donor, the hydrogen and the acceptor.
  Dimension angle;
  Estimate donor_to_hydrogen;
  Estimate hydrogen_to_acceptor;
  Estimate donor_to_acceptor;
};

struct Stereochemistry {
  std::vector<Dimension> bonds;
  std::vector<Dimension> angles;
  std::vector<HydrogenBond> hydrogen_bonds;
};

/// Those that an atom is bonded to. Two that are near only because a third joins them, as cations are across an oxygen,
/// are not.
[[nodiscard]] std::vector<PlacedAtom> bonded_neighbours(const Structure& structure, int site);

/// Whether two neighbours of an atom are ever both there: neither of different disorder groups, nor in one place.
[[nodiscard]] bool are_together(const Structure& structure, const PlacedAtom& a, const PlacedAtom& b);

/// Whether an atom of this element can accept a hydrogen bond.
[[nodiscard]] bool is_acceptor(const Site& site);

/// `covariance` is that of the fractional coordinates, by rows with three for each site, or is empty. The cell's
/// uncertainties are taken to be independent, except where symmetry makes two of its numbers equal.
[[nodiscard]] Stereochemistry stereochemistry(const Structure& structure, std::span<const double> covariance,
                                              const Cell& cell_uncertainties);

[[nodiscard]] Estimate estimated_volume(const Structure& structure, const Cell& cell_uncertainties);

/// Zero for what symmetry fixes, and the larger of two that it makes equal.
[[nodiscard]] Cell constrained_uncertainties(const Structure& structure, const Cell& cell_uncertainties);

}  // namespace wholestep::bloch
