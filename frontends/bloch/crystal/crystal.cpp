#include "frontends/bloch/crystal/crystal.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>

#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/names.h"
#include "frontends/bloch/crystal/sites.h"
#include "frontends/bloch/elements.h"

namespace wholestep::bloch {
namespace {

/// Gives the sites of each group the mean of their occupancies.
void level_occupancies(Structure& structure, const std::string& assembly) {
  const auto groups = disorder_groups(structure, assembly);
  if (groups.empty())
    throw InputError(fmt::format("refinement.disorder.{} has no groups, either here or in the structure", assembly));
  double total = 0;
  for (const auto& [name, sites] : groups) {
    double mean = 0;
    for (const int site : sites) mean += structure.sites[site].occupancy / sites.size();
    for (const int site : sites) structure.sites[site].occupancy = mean;
    total += mean;
  }
  if (total < 1.011) return;
  throw InputError(
      fmt::format("refinement.disorder.{} has groups whose occupancies add up to {:.3g}; in the structure, "
                  "give them a sum of 1 or less",
                  assembly, total));
}

Structure with_disorder(Structure structure, const RefinementSettings& settings) {
  for (const auto& [assembly, groups] : settings.disorder) {
    for (const auto& [group, names] : groups) {
      const std::string key = fmt::format("refinement.disorder.{}.{}", assembly, group);
      for (const int site : sites_named(structure, key, names)) {
        Disorder& own = structure.sites[site].disorder;
        if (own.assembly == assembly && own.group < group && groups.contains(own.group))
          throw InputError(
              fmt::format("{} names {}, which is in {} already", key, structure.sites[site].label, own.group));
        own = {assembly, group};
      }
    }
    level_occupancies(structure, assembly);
  }
  return structure;
}

/// Sites in one place change together, and `all` leaves out hydrogen.
Structure with_ellipsoids(Structure structure, const AtomNames& names) {
  for (const std::string& name : names) {
    const std::vector<int> named = sites_named(structure, "refinement.anisotropic", AtomNames{name});
    for (const int index : named) {
      const Site& chosen = structure.sites[index];
      if (chosen.atomic_number == hydrogen && named.size() == structure.sites.size()) continue;
      for (Site& site : structure.sites) {
        if (!site.u_aniso && operator_between(structure.operators, chosen.position, site.position) != nullptr)
          site.u_aniso = isotropic_displacements(structure.cell, site.u_iso);
      }
    }
  }
  return structure;
}

int first_rider(const Structure& structure, std::span<const HydrogenGroup> added, Hydrogens treatment) {
  if (treatment == Hydrogens::riding) return 0;
  return added.empty() ? static_cast<int>(structure.sites.size()) : added.front().sites.front().value();
}

}  // namespace

Crystal::Crystal(const Structure& stated, const Settings& settings, const Warn& warn)
    : structure_(with_ellipsoids(select_sites(with_disorder(stated, settings.refinement), settings.inputs, warn),
                                 settings.refinement.anisotropic)),
      hydrogens_(add_hydrogens(structure_, settings.inputs.add_hydrogens)),
      ties_(find_ties(structure_, first_rider(structure_, hydrogens_, settings.refinement.hydrogens), warn)),
      atoms_(constrained_atoms(structure_, ties_)),
      freedoms_(find_freedoms(structure_, ties_, settings.refinement)) {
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
