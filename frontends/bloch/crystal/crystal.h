#pragma once

#include <span>
#include <vector>

#include "frontends/bloch/crystal/atoms.h"
#include "frontends/bloch/crystal/symmetry.h"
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

/// A starting model, and the ways in which it may change.
class Crystal {
 public:
  Crystal(const Structure& stated, const Settings& settings, const Warn& warn);

  [[nodiscard]] const Structure& structure() const { return structure_; }
  [[nodiscard]] const Atoms& atoms() const { return atoms_; }
  [[nodiscard]] std::span<const Tie> ties() const { return ties_; }
  [[nodiscard]] std::span<const Freedom> freedoms() const { return freedoms_; }
  /// They are fixed by the starting position.
  [[nodiscard]] std::span<const Image> images(int site) const { return images_[site]; }
  [[nodiscard]] int multiplicity(int site) const;

 private:
  Structure structure_;
  std::vector<Tie> ties_;
  Atoms atoms_;
  std::vector<Freedom> freedoms_;
  std::vector<std::vector<Image>> images_;
};

}  // namespace wholestep::bloch
