#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "frontends/bloch/structure.h"
#include "frontends/bloch/warn.h"

namespace wholestep::bloch {

/// A site that moves with an image of another.
struct Tie {
  enum class Kind : std::uint8_t { riding, shared_site };

  Kind kind = Kind::shared_site;
  int site = 0;
  int parent = 0;
  /// Of the operator that makes that image.
  Matrix3 rotation = identity3;
  /// Whether its displacements follow from the other's. Those of a shared site do if they start out the same.
  bool takes_u = true;
};

/// To the first earlier site that symmetry puts in the same place, if there is one.
[[nodiscard]] std::optional<Tie> shared_site(const Structure& structure, int site);

/// Whether a site rides, or shares the place of one that does.
[[nodiscard]] bool rides(std::span<const Tie> ties, int site);

/// Those of shared sites, and of each hydrogen from site `first_rider` on to the nearest other element that it is
/// bonded to. A site's own tie comes before any tie to it.
[[nodiscard]] std::vector<Tie> find_ties(const Structure& structure, int first_rider, const Warn& warn);

}  // namespace wholestep::bloch
