#include "frontends/bloch/crystal/crystal.h"

#include <fmt/core.h>

#include <cmath>

#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/sites.h"

namespace wholestep::bloch {
namespace {

/// A tied site is anisotropic exactly if its parent is.
void match_parent(Structure& structure, const Tie& tie, const Warn& warn) {
  Site& site = structure.sites[tie.site];
  const Site& parent = structure.sites[tie.parent];
  if (tie.kind == Tie::Kind::shared_site && std::abs(site.u_iso - parent.u_iso) > 1e-4) {
    warn(fmt::format("{} is in the same place as {}, and takes its displacement parameters", site.label, parent.label));
  }
  site.u_aniso = parent.u_aniso;
}

void check_displacements(const Site& site) {
  if (site.u_aniso && !is_positive_definite(*site.u_aniso)) {
    throw InputError(fmt::format("{}: U is not positive definite", site.label));
  }
  if (site.u_iso <= 0 || !std::isfinite(site.u_iso)) {
    throw InputError(fmt::format("{}: U must be positive, but is {:.4g}", site.label, site.u_iso));
  }
}

}  // namespace

Crystal::Crystal(const Structure& stated, const Settings& settings, const Warn& warn)
    : structure_(select_sites(stated, settings.inputs, warn)),
      ties_(find_ties(structure_, settings.refinement.hydrogens == Hydrogens::riding, warn)),
      atoms_(constrained_atoms(structure_, ties_)),
      freedoms_(find_freedoms(structure_, ties_, settings.refinement.trainable)) {
  for (const Tie& tie : ties_) match_parent(structure_, tie, warn);
  structure_ = with_atoms(structure_, atoms_);
  for (const Site& site : structure_.sites) {
    check_displacements(site);
    images_.push_back(bloch::images(structure_.operators, site.position));
  }
}

int Crystal::multiplicity(int site) const {
  int count = 0;
  for (const Image& image : images_[site]) count += image.copies;
  return count;
}

}  // namespace wholestep::bloch
