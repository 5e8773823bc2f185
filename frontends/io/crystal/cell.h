#pragma once

#include <array>
#include <string>

#include "frontends/bloch/structure.h"
#include "frontends/io/crystal/block_reader.h"

namespace wholestep::io {

inline constexpr std::array cell_length_tags{"_cell_length_a", "_cell_length_b", "_cell_length_c"};
inline constexpr std::array cell_angle_tags{"_cell_angle_alpha", "_cell_angle_beta", "_cell_angle_gamma"};

struct StatedCell {
  bloch::Cell cell;
  /// "file:line".
  std::string origin;
};

[[nodiscard]] StatedCell read_cell(const cif::BlockReader& block);

}  // namespace wholestep::io
