#include "frontends/io/crystal/cell.h"

#include <fmt/format.h>

#include "frontends/bloch/cell.h"
#include "frontends/io/crystal/block_reader.h"
#include "frontends/io/crystal/cif_writer.h"

namespace wholestep::io {
namespace {

constexpr std::array cell_length_tags{"_cell_length_a", "_cell_length_b", "_cell_length_c"};
constexpr std::array cell_angle_tags{"_cell_angle_alpha", "_cell_angle_beta", "_cell_angle_gamma"};

}  // namespace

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

void add_cell(cif::Block& block, const bloch::Cell& cell) {
  for (int i = 0; i < 3; ++i) cif::add_pair(block, cell_length_tags[i], fmt::format("{}", cell.lengths[i]));
  for (int i = 0; i < 3; ++i) cif::add_pair(block, cell_angle_tags[i], fmt::format("{}", cell.angles[i]));
  cif::add_pair(block, "_cell_volume", fmt::format("{:.3f}", bloch::volume(cell)));
}

}  // namespace wholestep::io
