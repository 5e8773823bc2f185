#include "frontends/bloch/crystal/crystal.h"

#include "frontends/bloch/crystal/sites.h"

namespace wholestep::bloch {

Crystal::Crystal(const Structure& stated, const Settings& settings, const Warn& warn)
    : structure_(select_sites(stated, settings.inputs, warn)),
      ties_(find_ties(structure_, settings.refinement.hydrogens == Hydrogens::riding, warn)),
      atoms_(constrained_atoms(structure_, ties_)),
      freedoms_(find_freedoms(structure_, ties_, settings.refinement.trainable)) {
  // A site that takes its U from another is anisotropic exactly if that is.
  for (const Tie& tie : ties_) {
    if (tie.takes_u) structure_.sites[tie.site].u_aniso = structure_.sites[tie.parent].u_aniso;
  }
  structure_ = with_atoms(structure_, atoms_);
  for (const Site& site : structure_.sites) images_.push_back(bloch::images(structure_.operators, site.position));
}

int Crystal::multiplicity(int site) const {
  int count = 0;
  for (const Image& image : images_[site]) count += image.copies;
  return count;
}

}  // namespace wholestep::bloch
