#pragma once

#include <span>
#include <vector>

#include "frontends/bloch/crystal/atoms.h"
#include "frontends/bloch/crystal/freedoms.h"
#include "frontends/bloch/crystal/hydrogens.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/crystal/ties.h"
#include "frontends/bloch/settings.h"

namespace wholestep::bloch {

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
  /// With the hydrogens that were added put back on their ideal places. No freedom follows how those turn.
  [[nodiscard]] Atoms idealised(Atoms atoms) const {
    return with_ideal_hydrogens(structure_, hydrogens_, std::move(atoms));
  }

 private:
  Structure structure_;
  std::vector<HydrogenGroup> hydrogens_;
  std::vector<Tie> ties_;
  Atoms atoms_;
  std::vector<Freedom> freedoms_;
  std::vector<std::vector<Image>> images_;
};

}  // namespace wholestep::bloch
