#pragma once

#include <map>
#include <vector>

#include "frontends/bloch/structure.h"
#include "frontends/io/crystal/block_reader.h"
#include "frontends/io/crystal/structure_file.h"

namespace wholestep::io {

/// Amounts by atomic number.
using Composition = std::map<int, double>;

/// From _chemical_formula_sum. It is empty if that is absent, or is no formula.
[[nodiscard]] Composition read_formula(const cif::BlockReader& block);

/// The atoms of a block, with every B and beta turned into a U. Dummy sites are left out, and so are hydrogens unless
/// wanted. Of `lattice`, only the cell and the operators are used.
[[nodiscard]] std::vector<bloch::Site> read_sites(const cif::BlockReader& block, const bloch::Structure& lattice,
                                                  const StructureChoice& choice);

}  // namespace wholestep::io
