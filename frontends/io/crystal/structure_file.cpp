#include "frontends/io/crystal/structure_file.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>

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

}  // namespace

StructureFile read_structure(const std::filesystem::path& path, const StructureChoice& choice, const Warn& warn) {
  std::vector<cif::Block> blocks = cif::read_blocks(path, warn);
  std::erase_if(blocks, [](const cif::Block& block) { return !cif::has_tag(block, "_atom_site_label"); });
  if (blocks.empty()) throw InputError(path.string() + ":1: this is not a structure: no block has _atom_site_label");

  StructureFile file{.path = path, .block = take_block(blocks, choice.block, path), .other_blocks = names_of(blocks)};
  const cif::BlockReader block(path, file.block, warn);
  file.cell = read_cell(block);
  file.structure = {file.cell.cell, read_operators(block, file.cell.cell)};
  file.structure.sites = read_sites(block, file.structure, choice);
  return file;
}

}  // namespace wholestep::io
