#include "frontends/bloch/crystal/sites.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/elements.h"

namespace wholestep::bloch {
namespace {

/// Occupancies are often given to two decimals.
constexpr double full_occupancy = 1.015;

void check_site(const Site& site, const Warn& warn) {
  if (site.atomic_number < hydrogen || site.atomic_number > last_element) {
    throw InputError(fmt::format("{}: there is no scattering factor for element {}", site.label, site.atomic_number));
  }
  if (!(length(site.position) < 1e3)) {
    throw InputError(fmt::format("{}: its position is not in fractional coordinates", site.label));
  }
  if (site.occupancy < 0 || !std::isfinite(site.occupancy)) {
    throw InputError(fmt::format("{}: the occupancy must be at least 0, but is {}", site.label, site.occupancy));
  }
  if (site.occupancy > full_occupancy) warn(fmt::format("{} has an occupancy of {}", site.label, site.occupancy));
}

bool are_equivalent(Operators group, const Site& a, const Site& b) {
  return std::ranges::any_of(group, [&](const auto& op) { return same_place(image(op, a.position), b.position); });
}

/// Two entries for one element are distinct only as shares of one stated place, as for two oxidation states.
bool repeats(Operators group, const Site& site, const Site& earlier) {
  const bool shares =
      same_place(site.position, earlier.position) && site.occupancy + earlier.occupancy <= full_occupancy;
  return site.atomic_number == earlier.atomic_number && !shares && are_equivalent(group, earlier, site);
}

void check_room(const Structure& structure, const Site& site) {
  double total = site.occupancy;
  std::string others;
  for (const Site& other : structure.sites) {
    if (!are_equivalent(structure.operators, other, site)) continue;
    total += other.occupancy;
    others += (others.empty() ? "" : ", ") + other.label;
  }
  if (!others.empty() && total > full_occupancy) {
    throw InputError(fmt::format("{} is in the same place as {}, and their occupancies add up to {:.3f}", site.label,
                                 others, total));
  }
}

void add_unless_repeated(Structure& structure, const Site& site, const Warn& warn) {
  const auto original = std::ranges::find_if(
      structure.sites, [&](const Site& earlier) { return repeats(structure.operators, site, earlier); });
  if (original != structure.sites.end()) {
    warn(fmt::format("{} repeats {} at an equivalent place, and is left out", site.label, original->label));
    return;
  }
  check_room(structure, site);
  structure.sites.push_back(site);
}

}  // namespace

Structure select_sites(Structure structure, const InputSettings& settings, const Warn& warn) {
  Structure result{structure.cell, space_group(structure.operators), {}};
  for (Site& site : structure.sites) {
    if (site.atomic_number == hydrogen && !settings.load_hydrogens) continue;
    check_site(site, warn);
    if (site.u_aniso) site.u_iso = u_equivalent(structure.cell, *site.u_aniso);
    if (settings.isotropic_displacements_only) site.u_aniso.reset();
    add_unless_repeated(result, site, warn);
  }
  if (result.sites.empty()) {
    throw InputError(structure.sites.empty() ? "the structure has no atoms"
                                             : "the structure has only hydrogens, and inputs.load_hydrogens is false");
  }
  return result;
}

}  // namespace wholestep::bloch
