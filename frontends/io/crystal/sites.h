#pragma once

#include <vector>

#include "frontends/bloch/structure.h"
#include "frontends/io/crystal/block_reader.h"

namespace wholestep::io {

/// The atoms of a block, with every B turned into a U. Dummy sites are left out, and so are hydrogens unless wanted.
[[nodiscard]] std::vector<bloch::Site> read_sites(const cif::BlockReader& block, bool with_hydrogens);

}  // namespace wholestep::io
