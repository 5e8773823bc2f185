#include "frontends/bloch/crystal/sites.h"

#include <fmt/format.h>

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/overlaps.h"
#include "frontends/bloch/crystal/site_symmetry.h"
#include "frontends/bloch/crystal/special_positions.h"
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
  if (!std::isfinite(site.u_iso)) throw InputError(fmt::format("{}: U is not finite", site.label));
  if (site.occupancy < 0 || !std::isfinite(site.occupancy)) {
    throw InputError(fmt::format("{}: the occupancy must be at least 0, but is {}", site.label, site.occupancy));
  }
  if (site.occupancy > full_occupancy) warn(fmt::format("{} has an occupancy of {}", site.label, site.occupancy));
}

void settle_position(const Structure& structure, Site& site, const Warn& warn) {
  site.position = unrounded_position(structure, site);
  const std::optional<Vector3> implied = implied_position(structure, site);
  if (!implied) return;
  warn(fmt::format("{} would overlap its own images, and is moved by {:.3f} Å on to the special position between them",
                   site.label, length(times(direct_basis(structure.cell), minus(*implied, site.position)))));
  site.position = *implied;
}

/// Two entries for one element are distinct only if there is room for both, and they are in different places or are
/// shares of one stated place, as for two oxidation states.
bool repeats(const Structure& structure, const Site& site, const Site& earlier) {
  // In Å. Copies of one atom differ by the rounding of their coordinates.
  constexpr double rounding = 0.03;
  if (site.atomic_number != earlier.atomic_number) return false;
  if (site.occupancy + earlier.occupancy <= full_occupancy) {
    return !same_place(site.position, earlier.position) &&
           operator_between(structure.operators, earlier.position, site.position) != nullptr;
  }
  return std::ranges::any_of(structure.operators, [&, basis = direct_basis(structure.cell)](const auto& op) {
    const Vector3 gap = shortest_way(image(op, earlier.position), site.position);
    return same_place(gap, {}) || length(times(basis, gap)) < rounding;
  });
}

void check_room(const Structure& structure, const Site& site) {
  double total = std::min(site.occupancy, 1.0);
  std::string others;
  for (const Site& other : structure.sites) {
    if (operator_between(structure.operators, other.position, site.position) == nullptr) continue;
    total += std::min(other.occupancy, 1.0);
    others += (others.empty() ? "" : ", ") + other.label;
  }
  if (!others.empty() && total > full_occupancy) {
    throw InputError(fmt::format("{} is in the same place as {}, and their occupancies add up to {:.3f}", site.label,
                                 others, total));
  }
}

void add_unless_repeated(Structure& structure, const Site& site, const Warn& warn) {
  const auto original =
      std::ranges::find_if(structure.sites, [&](const Site& earlier) { return repeats(structure, site, earlier); });
  if (original != structure.sites.end()) {
    warn(fmt::format("{} repeats {} at an equivalent place, and is left out", site.label, original->label));
    return;
  }
  check_room(structure, site);
  structure.sites.push_back(site);
}

/// With the dependent components overwritten, as they will be.
bool has_usable_u(const Structure& structure, const Site& site) {
  if (!site.u_aniso) return site.u_iso > 0;
  Displacements u{};
  for (const FreeComponent& free : free_components(structure.cell, stabiliser(structure.operators, site.position))) {
    for (std::size_t k = 0; k < u.size(); ++k) u[k] += (*site.u_aniso)[free.component] * free.u[k];
  }
  return is_positive_definite(u);
}

/// Its U_eq if that is positive, or else the U of an atom in the same place, or else a usual one.
void give_starting_u(const Structure& structure, Site& site) {
  if (site.u_iso <= 0) {
    const auto partner = std::ranges::find_if(structure.sites, [&](const Site& other) {
      return same_place(other.position, site.position) && has_usable_u(structure, other);
    });
    if (partner != structure.sites.end()) {
      site.u_iso = partner->u_iso;
      site.u_aniso = partner->u_aniso;
      return;
    }
    site.u_iso = site.atomic_number == hydrogen ? 0.03 : 0.01;
  }
  if (site.u_aniso) site.u_aniso = isotropic_displacements(structure.cell, site.u_iso);
}

void mend_displacements(Structure& structure, const Warn& warn) {
  constexpr std::size_t most_named = 12;
  std::vector<std::string> mended;
  for (Site& site : structure.sites) {
    if (has_usable_u(structure, site)) continue;
    give_starting_u(structure, site);
    mended.push_back(fmt::format("{} {:.3g}", site.label, site.u_iso));
  }
  if (mended.empty()) return;
  const std::size_t named = std::min(mended.size(), most_named);
  warn(fmt::format(
      "{}{}: these atoms start from this U_eq, in Å², since their U is missing, zero or not positive definite",
      fmt::join(std::span(mended).first(named), ", "),
      named < mended.size() ? fmt::format(" and {} more", mended.size() - named) : ""));
}

}  // namespace

Structure select_sites(Structure structure, const InputSettings& settings, const Warn& warn) {
  Structure result{structure.cell, space_group(structure.operators), {}};
  for (Site& site : structure.sites) {
    if (site.atomic_number == hydrogen && !settings.load_hydrogens) continue;
    check_site(site, warn);
    settle_position(result, site, warn);
    if (site.u_aniso) site.u_iso = u_equivalent(structure.cell, *site.u_aniso);
    if (settings.isotropic_displacements_only) site.u_aniso.reset();
    add_unless_repeated(result, site, warn);
  }
  if (result.sites.empty()) {
    throw InputError(structure.sites.empty() ? "the structure has no atoms"
                                             : "the structure has only hydrogens, and inputs.load_hydrogens is false");
  }
  check_overlaps(result);
  mend_displacements(result, warn);
  return result;
}

}  // namespace wholestep::bloch
