#include "frontends/io/crystal/cell.h"

#include <fmt/format.h>

#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/stereochemistry.h"
#include "frontends/io/crystal/block_reader.h"
#include "frontends/io/crystal/cif_writer.h"

namespace wholestep::io {
namespace {

constexpr std::array cell_length_tags{"_cell_length_a", "_cell_length_b", "_cell_length_c"};
constexpr std::array cell_angle_tags{"_cell_angle_alpha", "_cell_angle_beta", "_cell_angle_gamma"};

}  // namespace

StatedCell read_cell(const cif::BlockReader& block) {
  bloch::Cell cell;
  bloch::Cell uncertainties;
  int line = 0;
  for (int i = 0; i < 3; ++i) {
    const cif::Field length = block.required(cell_length_tags[i]);
    if (i == 0) line = length.line();
    cell.lengths[i] = length.number_within(1, 1000);
    const cif::Field angle = block.required(cell_angle_tags[i]);
    cell.angles[i] = angle.number_within(1, 179);
    uncertainties.lengths[i] = length.uncertainty();
    uncertainties.angles[i] = angle.uncertainty();
  }
  if (!bloch::is_valid(cell)) {
    block.fail(line, fmt::format("no cell can have the angles {:g}", fmt::join(cell.angles, ", ")));
  }
  return {cell, block.origin(line), uncertainties};
}

void add_cell(cif::Block& block, const bloch::Structure& structure, const bloch::Cell& uncertainties) {
  const auto add = [&](const char* tag, double value, double uncertainty, const std::string& exact) {
    cif::add_pair(block, tag,
                  uncertainty > 0 ? cif::measured_text(value, uncertainty, cif::decimals_for(uncertainty)) : exact);
  };
  const auto& [lengths, angles] = structure.cell;
  const bloch::Cell own = bloch::constrained_uncertainties(structure, uncertainties);
  for (int i = 0; i < 3; ++i) add(cell_length_tags[i], lengths[i], own.lengths[i], fmt::to_string(lengths[i]));
  for (int i = 0; i < 3; ++i) add(cell_angle_tags[i], angles[i], own.angles[i], fmt::to_string(angles[i]));
  const auto [volume, uncertainty] = bloch::estimated_volume(structure, uncertainties);
  add("_cell_volume", volume, uncertainty, fmt::format("{:.3f}", volume));
}

}  // namespace wholestep::io
