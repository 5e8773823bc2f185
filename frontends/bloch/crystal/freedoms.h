#pragma once

#include <span>
#include <vector>

#include "frontends/bloch/crystal/atoms.h"
#include "frontends/bloch/crystal/ties.h"
#include "frontends/bloch/settings.h"

namespace wholestep::bloch {

/// A number of the structure that may change. The atoms are linear in these.
struct Freedom {
  int site = 0;
  /// As in an Atom, but U_iso has the place of U11.
  int slot = 0;
  double start = 0;
  /// The change of the atoms for a change of 1.
  SparseAtoms effect;
  /// Whether it adds nothing to the others, or only moves the origin. Descent can live with that; least squares cannot.
  bool redundant = false;
};

/// What the settings, site symmetry and the ties leave free. The sites that share a place keep the sum of their
/// occupancies, and so do the groups of an assembly that the settings name.
[[nodiscard]] std::vector<Freedom> find_freedoms(const Structure& structure, std::span<const Tie> ties,
                                                 const RefinementSettings& settings);

/// The starting atoms, with the dependent components of U overwritten.
[[nodiscard]] Atoms constrained_atoms(const Structure& structure, std::span<const Tie> ties);

}  // namespace wholestep::bloch
