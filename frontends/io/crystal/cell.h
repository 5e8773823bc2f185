#pragma once

#include <string>

#include "frontends/bloch/structure.h"
#include "frontends/io/crystal/cif.h"

namespace wholestep::io {

struct StatedCell {
  bloch::Cell cell;
  /// "file:line".
  std::string origin;
  /// Zero where none is stated.
  bloch::Cell uncertainties;
};

[[nodiscard]] StatedCell read_cell(const cif::BlockReader& block);
/// With its volume.
void add_cell(cif::Block& block, const bloch::Structure& structure, const bloch::Cell& uncertainties = {});

}  // namespace wholestep::io
