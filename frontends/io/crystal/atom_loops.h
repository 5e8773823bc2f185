#pragma once

#include "frontends/bloch/refine.h"
#include "frontends/io/crystal/block_reader.h"

namespace wholestep::io {

/// Adds the loops of atom types, atoms and anisotropic displacements. There are uncertainties for every site or for
/// none. What `input` says of a site's symmetry and disorder is carried over.
void add_atom_loops(cif::Block& block, const bloch::Refinement& refinement, const cif::BlockReader& input);

/// Adds the formula that the atoms of a structure make, for the input's number of formula units or else for the cell.
void add_formula(cif::Block& block, const bloch::Structure& structure, const cif::BlockReader& input);

}  // namespace wholestep::io
