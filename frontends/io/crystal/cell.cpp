#include "frontends/io/crystal/cell.h"

#include <fmt/format.h>
#include <wholestep/error.h>

#include <cmath>
#include <vector>

#include "frontends/bloch/cell.h"

namespace wholestep::io {
namespace {

constexpr double notable_difference = 0.01;
constexpr double unusable_difference = 0.05;

std::string differences_over(double limit, const bloch::Cell& other, const bloch::Cell& used) {
  std::vector<std::string> found;
  const auto compare = [&](std::string_view name, double ours, double theirs) {
    const double share = std::abs(ours - theirs) / theirs;
    if (share > limit) found.push_back(fmt::format("{} {:g} against {:g} ({:.1f} %)", name, ours, theirs, 100 * share));
  };
  for (int i = 0; i < 3; ++i) compare(std::array{"a", "b", "c"}[i], other.lengths[i], used.lengths[i]);
  for (int i = 0; i < 3; ++i) compare(std::array{"alpha", "beta", "gamma"}[i], other.angles[i], used.angles[i]);
  return fmt::to_string(fmt::join(found, ", "));
}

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

void compare_cells(const StatedCell& other, const StatedCell& used, const Warn& warn) {
  if (const std::string large = differences_over(unusable_difference, other.cell, used.cell); !large.empty()) {
    throw InputError(fmt::format("{}: the cell differs by over 5 % from that at {}: {}. Both must be in one setting",
                                 other.origin, used.origin, large));
  }
  if (const std::string small = differences_over(notable_difference, other.cell, used.cell); !small.empty()) {
    warn(fmt::format("{}: the cell differs from that at {}, which is used: {}", other.origin, used.origin, small));
  }
}

}  // namespace wholestep::io
