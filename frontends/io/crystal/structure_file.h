#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "frontends/bloch/structure.h"
#include "frontends/io/crystal/cell.h"
#include "frontends/io/crystal/cif.h"

namespace wholestep::io {

struct StructureChoice {
  /// The block's name, with or without "data_". By default, the first that holds atoms.
  std::string block;
  bool with_hydrogens = true;
};

struct StructureFile {
  std::filesystem::path path;
  /// The one that was read.
  cif::Block block;
  /// The names of the others that hold atoms.
  std::vector<std::string> other_blocks;
  StatedCell cell;
  bloch::Structure structure;
};

/// Reads a CIF. What cannot be used is an InputError that names the file, the line and the cause.
[[nodiscard]] StructureFile read_structure(const std::filesystem::path& path, const StructureChoice& choice = {},
                                           const Warn& warn = ignore_warning);

}  // namespace wholestep::io
