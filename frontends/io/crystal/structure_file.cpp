#include "frontends/io/crystal/structure_file.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cmath>

#include "frontends/bloch/crystal/sites.h"
#include "frontends/bloch/elements.h"
#include "frontends/io/crystal/sites.h"
#include "frontends/io/crystal/space_group.h"
#include "frontends/io/spelling.h"

namespace wholestep::io {
namespace {

std::vector<std::string> names_of(const std::vector<cif::Block>& blocks) {
  std::vector<std::string> names;
  for (const cif::Block& block : blocks) names.push_back(block.name);
  return names;
}

/// Takes the chosen block out of the list.
cif::Block take_block(std::vector<cif::Block>& blocks, const std::string& name, const std::filesystem::path& path) {
  const auto chosen = std::ranges::find_if(blocks, [wanted = lower_case(name)](const cif::Block& block) {
    return wanted.empty() || wanted == lower_case(block.name) || wanted == "data_" + lower_case(block.name);
  });
  if (chosen == blocks.end()) {
    throw InputError(fmt::format("{}:{}: no block with atoms is called {}; choose {}", path.string(),
                                 blocks.front().line, excerpt(name), listed(names_of(blocks), "or")));
  }
  cif::Block block = std::move(*chosen);
  blocks.erase(chosen);
  return block;
}

/// Less hydrogen, which a model often lacks. There are none if its atoms overlap.
std::optional<Composition> cell_contents(const bloch::Structure& stated) {
  try {
    Composition contents;
    for (const bloch::Site& site :
         bloch::select_sites(stated, {.load_hydrogens = false}, bloch::or_silence({})).sites) {
      contents[site.atomic_number] += bloch::atoms_in_cell(stated.operators, site);
    }
    return contents;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Whether the cell holds the elements in the ratios of the formula, and as many units of it as the block says.
bool matches_formula(const Composition& contents, const cif::BlockReader& block) {
  Composition formula = read_formula(block);
  formula.erase(bloch::hydrogen);
  if (formula.empty()) return true;
  const auto amount = [&](int element) { return contents.contains(element) ? contents.at(element) : 0; };
  const std::optional<cif::Field> stated = block.find({"_cell_formula_units_Z"});
  const double units = stated ? stated->number() : amount(formula.begin()->first) / formula.begin()->second;
  return std::ranges::all_of(formula, [&](const auto& entry) {
    return std::abs(amount(entry.first) - units * entry.second) <= 0.05 * units * entry.second;
  });
}

/// Of two choices of origin, the one about which the atoms do not overlap, and add up to the formula.
const Setting& evident_origin(const StatedSymmetry& symmetry, bloch::Structure structure,
                              const cif::BlockReader& block) {
  std::vector<const Setting*> possible;
  for (const Setting& setting : symmetry.settings) {
    structure.operators = setting.operators;
    const std::optional<Composition> contents = cell_contents(structure);
    if (contents && matches_formula(*contents, block)) possible.push_back(&setting);
  }
  if (possible.size() != 1) {
    symmetry.source.refuse(fmt::format(
        "which has two choices of origin, and the atoms and the formula do not show which is meant; write '{}' or, for "
        "an origin at an inversion centre, '{}'",
        symmetry.settings[0].name, symmetry.settings[1].name));
  }
  block.warn(symmetry.source,
             fmt::format("which leaves the origin open; only '{}' suits the atoms", possible.front()->name));
  return *possible.front();
}

}  // namespace

StructureFile read_structure(const std::filesystem::path& path, const StructureChoice& choice, const Warn& warn) {
  std::vector<cif::Block> blocks = cif::read_blocks(path, warn);
  std::erase_if(blocks, [](const cif::Block& block) { return !cif::has_tag(block, "_atom_site_label"); });
  if (blocks.empty()) throw InputError(path.string() + ":1: this is not a structure: no block has _atom_site_label");

  StructureFile file{.path = path, .block = take_block(blocks, choice.block, path), .other_blocks = names_of(blocks)};
  const cif::BlockReader block(path, file.block, warn);
  file.cell = read_cell(block);
  const StatedSymmetry symmetry = read_symmetry(block, file.cell.cell);
  file.structure = {file.cell.cell, symmetry.settings.front().operators};
  file.structure.sites = read_sites(block, file.structure, choice);
  if (symmetry.settings.size() > 1)
    file.structure.operators = evident_origin(symmetry, file.structure, block).operators;
  return file;
}

}  // namespace wholestep::io
