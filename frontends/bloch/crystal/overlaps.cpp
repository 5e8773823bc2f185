#include "frontends/bloch/crystal/overlaps.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/elements.h"

namespace wholestep::bloch {
namespace {

/// In Å. The shortest bonds are 0.74 with hydrogen and 1.1 without, and a rough model has shorter ones.
double closest_approach(const Site& a, const Site& b) {
  return a.atomic_number == hydrogen || b.atomic_number == hydrogen ? 0.5 : 0.9;
}

/// A refined occupancy may come out above 1.
double share_of(const Site& site) { return std::min(site.occupancy, 1.0); }

[[noreturn]] void refuse(const Site& site, const Site& other, double distance, double occupancy) {
  throw InputError(
      fmt::format("{} overlaps {}: they are {:.2f} Å apart, and the occupancies there add up to {:.3g}. Check their "
                  "coordinates and occupancies, and the origin of the space group",
                  site.label, &site == &other ? "its own image" : other.label, distance, occupancy));
}

void check_surroundings(const Structure& structure, const Site& site) {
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
      if (together > overfull) refuse(site, other, distance, together);
    }
  }
}

}  // namespace

void check_overlaps(const Structure& structure) {
  for (const Site& site : structure.sites) check_surroundings(structure, site);
}

}  // namespace wholestep::bloch
