#pragma once

#include <string>
#include <vector>

#include "frontends/bloch/crystal/stereochemistry.h"
#include "frontends/io/crystal/cif.h"

namespace wholestep::io {

/// Adds the bonds, the angles and the hydrogen bonds, of sites that have these labels. Symmetry codes count the
/// operators in their order.
void add_geometry_loops(cif::Block& block, const bloch::Stereochemistry& found, const std::vector<std::string>& labels,
                        const std::vector<bloch::SymmetryOperator>& operators);

}  // namespace wholestep::io
