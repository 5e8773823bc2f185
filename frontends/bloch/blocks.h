#pragma once

#include <vector>

#include "frontends/bloch/reflection_table.h"

namespace wholestep::bloch {

/// Successive tilts that are solved together, over every beam that any of them has. A beam is masked at the tilts whose
/// lists lack it, so both coupling modes are the same matrix products, and blocks need not end where segments do.
struct Block {
  int first_tilt = 0;
  int tilts = 0;
  /// Sorted, and without those that the centring forbids.
  std::vector<Miller> beams;
};

/// The most tilts in any block of a rotation that has so many.
[[nodiscard]] int block_height(int tilts);

/// Cuts a rotation into halves, as adaptive coupling does, until no piece has more than `height` tilts.
[[nodiscard]] std::vector<Block> cut_into_blocks(const Rocking& rocking, const ReflectionTable& table, int height);

}  // namespace wholestep::bloch
