#include "frontends/bloch/crystal/sites.h"

#include <fmt/core.h>
#include <fmt/format.h>
#include <wholestep/error.h>

#include <algorithm>
#include <functional>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/site_symmetry.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/elements.h"

namespace wholestep::bloch {
namespace {

/// Atoms whose occupancies add up to more than this must be there at the same time. The margin is for occupancies that
/// were refined one by one.
constexpr double overfull = 1.1;

/// In Å. The shortest bonds are 0.74 with hydrogen and 1.1 without, and a rough model has shorter ones.
double closest_approach(const Site& a, const Site& b) {
  return a.atomic_number == hydrogen || b.atomic_number == hydrogen ? 0.5 : 0.9;
}

/// A refined occupancy may come out above 1.
double share_of(const Site& site) { return std::min(site.occupancy, 1.0); }

[[noreturn]] void refuse_overlap(const Site& site, const Site& other, double distance, double occupancy) {
  throw InputError(
      fmt::format("{} overlaps {}: they are {:.2f} Å apart, and the occupancies there add up to {:.3g}. Check their "
                  "coordinates and occupancies, and the origin of the space group",
                  site.label, &site == &other ? "its own image" : other.label, distance, occupancy));
}

/// Atoms that are there at the same time may not be closer than any bond is long.
void check_overlaps(const Structure& structure, const Site& site) {
  const Matrix3 basis = direct_basis(structure.cell);
  // Those within half the limit of the site all overlap each other too.
  double huddled = share_of(site);
  for (const Site& other : structure.sites) {
    const double limit = closest_approach(site, other);
    std::vector<Vector3> seen(&other == &site ? 1 : 0);
    for (const SymmetryOperator& op : structure.operators) {
      const Vector3 gap = shortest_way(site.position, image(op, other.position));
      const double distance = length(times(basis, gap));
      if (distance >= limit || are_alternatives(site.disorder, other.disorder, op)) continue;
      if (std::ranges::any_of(seen, [&](const Vector3& earlier) { return same_place(earlier, gap); })) continue;
      seen.push_back(gap);
      if (distance < limit / 2) huddled += share_of(other);
      const double together = std::max(huddled, share_of(site) + share_of(other));
      if (together > overfull) refuse_overlap(site, other, distance, together);
    }
  }
}

/// Of an operator, and the way from a point to its image.
using IsNear = std::function<bool(const SymmetryOperator& op, const Vector3& gap)>;

bool is_whole(double value) { return std::abs(value - std::round(value)) < 1e-7; }

/// How far a coordinate may be from the number that was meant. Files pad with zeros, so those do not count as digits,
/// and they cut 2/3 off as 0.666, which is two thirds of the last place.
double rounding_error(double coordinate) {
  if (is_whole(8 * coordinate)) return 0;
  for (const double place : {1e-2, 1e-3, 1e-4}) {
    if (is_whole(coordinate / place)) return 0.7 * place;
  }
  return 0;
}

bool is_within_rounding(const Matrix3& rotation, const Vector3& gap, const Vector3& errors) {
  for (int i = 0; i < 3; ++i) {
    double allowed = 1e-9;
    for (int j = 0; j < 3; ++j) allowed += std::abs(rotation[i][j] - identity3[i][j]) * errors[j];
    if (std::abs(gap[i]) > allowed) return false;
  }
  return true;
}

/// The mean of the images that are near x. Moving there may bring others near, so it is done until nothing moves.
Vector3 centre_of_images(Operators group, Vector3 x, const IsNear& is_near) {
  constexpr int most_rounds = 50;
  for (int round = 0; round < most_rounds; ++round) {
    Vector3 total{};
    int count = 0;
    for (const SymmetryOperator& op : group) {
      const Vector3 gap = shortest_way(x, image(op, x));
      if (!is_near(op, gap)) continue;
      total = plus(total, gap);
      ++count;
    }
    if (length(total) < 1e-13) break;
    x = plus(x, scaled(1.0 / count, total));
  }
  return x;
}

/// The position of a site, moved on to every symmetry element that it misses only by the rounding of its coordinates,
/// as 0.333, 0.667 misses a threefold axis. Any other keeps every bit, so a site that is split by disorder stays split.
Vector3 unrounded_position(const Structure& structure, const Site& site) {
  const Vector3& stated = site.position;
  const Vector3 errors{rounding_error(stated[0]), rounding_error(stated[1]), rounding_error(stated[2])};
  const Vector3 exact = centre_of_images(structure.operators, stated, [&](const auto& op, const Vector3& gap) {
    return same_place(gap, {}) || is_within_rounding(op.rotation, gap, errors);
  });
  // Six decimals are as many as a refined structure is written with.
  return length(minus(exact, stated)) < 1e-6 ? stated : exact;
}

/// The special position within 0.1 Å of a site, if the site is too full for its images to be alternatives to it.
std::optional<Vector3> implied_position(const Structure& structure, const Site& site) {
  constexpr double reach = 0.1;
  const Matrix3 basis = direct_basis(structure.cell);
  const Vector3 centre = centre_of_images(structure.operators, site.position, [&](const auto&, const Vector3& gap) {
    return length(times(basis, gap)) < 2 * reach;
  });
  const double images = static_cast<double>(stabiliser(structure.operators, centre).size()) /
                        stabiliser(structure.operators, site.position).size();
  return images > 1 && images * site.occupancy > overfull ? std::optional(centre) : std::nullopt;
}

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
  for (const Site& site : result.sites) check_overlaps(result, site);
  mend_displacements(result, warn);
  return result;
}

}  // namespace wholestep::bloch
