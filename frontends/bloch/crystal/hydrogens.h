#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "frontends/bloch/crystal/atoms.h"
#include "frontends/bloch/crystal/stereochemistry.h"

// Hydrogens at the places that the other atoms imply. Electrons see them at their nuclei, so these are the distances
// of neutron diffraction.

namespace wholestep::bloch {

/// The hydrogens of one atom.
struct HydrogenGroup {
  int parent = 0;
  std::vector<PlacedAtom> neighbours;
  /// With one neighbour, the first hydrogen is turned about that bond to face this atom, or to face away from it.
  PlacedAtom landmark;
  bool faces_landmark = false;
  /// One for each hydrogen. There is none for one that symmetry makes of another.
  std::vector<std::optional<int>> sites;
};

/// Gives each named atom so many, in place of any that it has. The new sites come last. It is an InputError if the
/// neighbours do not settle where they lie.
[[nodiscard]] std::vector<HydrogenGroup> add_hydrogens(Structure& structure, const std::map<std::string, int>& counts);

/// The same atoms, with these hydrogens where the others now imply.
[[nodiscard]] Atoms with_ideal_hydrogens(const Structure& structure, std::span<const HydrogenGroup> groups,
                                         Atoms atoms);

}  // namespace wholestep::bloch
