#pragma once

#include <vector>

#include "frontends/bloch/crystal/atoms.h"

namespace wholestep::bloch {

/// From one site to an image of another.
struct Bond {
  int from = 0;
  int to = 0;
  /// It includes the lattice translation.
  SymmetryOperator op;
  /// In Å.
  double length = 0;
};

/// Whether a site and this image of another are never there together.
[[nodiscard]] bool are_alternatives(const Disorder& a, const Disorder& b, const SymmetryOperator& op);

/// The bonds of one site, shortest first, and only one of any that symmetry makes equal. Atoms are bonded if they are
/// closer than 1.2 times the sum of their covalent radii plus 0.1 Å, unless they are alternatives: very close, or
/// so by their disorder groups.
[[nodiscard]] std::vector<Bond> bonds_of(const Structure& structure, int site);

/// In fractional coordinates.
[[nodiscard]] Vector3 bond_vector(const Bond& bond, const Atoms& atoms);

}  // namespace wholestep::bloch
