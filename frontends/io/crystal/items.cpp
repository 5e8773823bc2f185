#include "frontends/io/crystal/items.h"

#include <fmt/core.h>
#include <wholestep/machine.h>

#include <algorithm>
#include <cmath>

#include "frontends/bloch/cell.h"
#include "frontends/io/crystal/cell.h"

namespace wholestep::io::cif {

void add_pair(Block& block, std::string tag, std::string value) {
  block.items.push_back({.tags = {std::move(tag)}, .values = {{std::move(value)}}});
}

void add_loop(Block& block, const std::string& prefix, const std::vector<std::string>& names,
              const std::vector<std::vector<std::string>>& rows) {
  Item& loop = block.items.emplace_back(Item{.is_loop = true});
  for (const std::string& name : names) loop.tags.push_back(prefix + name);
  for (const std::vector<std::string>& row : rows) {
    for (const std::string& text : row) loop.values.push_back({text});
  }
}

void add_cell(Block& block, const bloch::Cell& cell) {
  for (int i = 0; i < 3; ++i) add_pair(block, cell_length_tags[i], fmt::format("{}", cell.lengths[i]));
  for (int i = 0; i < 3; ++i) add_pair(block, cell_angle_tags[i], fmt::format("{}", cell.angles[i]));
  add_pair(block, "_cell_volume", fmt::format("{:.3f}", bloch::volume(cell)));
}

std::string program_name() { return fmt::format("wholestep {}", version()); }

int decimals_for(double uncertainty) {
  return static_cast<int>(std::clamp(std::floor(std::log10(19.5 / uncertainty)), 0.0, 12.0));
}

std::string measured_text(double value, double uncertainty, int decimals) {
  const double unit = std::pow(10.0, -decimals);
  // What rounds to zero would otherwise keep its sign.
  const std::string digits = fmt::format("{:.{}f}", std::abs(value) < unit / 2 ? 0.0 : value, decimals);
  return uncertainty > 0 ? fmt::format("{}({:.0f})", digits, std::max(1.0, uncertainty / unit)) : digits;
}

}  // namespace wholestep::io::cif
