#pragma once

#include <vector>

#include "frontends/bloch/structure.h"
#include "frontends/io/crystal/block_reader.h"
#include "frontends/io/crystal/symmetry_notation.h"

namespace wholestep::io {

struct StatedSymmetry {
  /// Two if the choice of origin is left open, and otherwise one, which may have only its operators.
  std::vector<Setting> settings;
  /// Where it is stated.
  cif::Field source;
};

/// From the operators that the block lists, or else its Hall symbol, its group's name or its group's number. The cell
/// tells the axes. It is an InputError if the operators do not fit it, or if these items are of different groups.
[[nodiscard]] StatedSymmetry read_symmetry(const cif::BlockReader& block, const bloch::Cell& cell);

}  // namespace wholestep::io
