#include "frontends/io/crystal/cell.h"

#include <fmt/format.h>

#include "frontends/bloch/cell.h"

namespace wholestep::io {

StatedCell read_cell(const cif::BlockReader& block) {
  bloch::Cell cell;
  int line = 0;
  for (int i = 0; i < 3; ++i) {
    const cif::Field length = block.required(cell_length_tags[i]);
    if (i == 0) line = length.line();
    cell.lengths[i] = length.number_within(1, 1000);
    cell.angles[i] = block.required(cell_angle_tags[i]).number_within(1, 179);
  }
  if (!bloch::is_valid(cell)) {
    block.fail(line, fmt::format("no cell can have the angles {:g}", fmt::join(cell.angles, ", ")));
  }
  return {cell, block.origin(line)};
}

}  // namespace wholestep::io
