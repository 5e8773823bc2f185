#pragma once

#include <vector>

#include "frontends/bloch/structure.h"
#include "frontends/io/crystal/block_reader.h"

namespace wholestep::io {

/// The operators that the block lists, or else those of its Hall symbol, its group's name or its group's number.
/// The cell tells rhombohedral axes from hexagonal ones. Operators that do not fit it are refused.
[[nodiscard]] std::vector<bloch::SymmetryOperator> read_operators(const cif::BlockReader& block,
                                                                  const bloch::Cell& cell);

}  // namespace wholestep::io
