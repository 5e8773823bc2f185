#include "frontends/bloch/blocks.h"

#include <algorithm>
#include <iterator>

namespace wholestep::bloch {
namespace {

/// Enough to use each element of the coupling matrix many times, and few enough that their beams are much the same.
constexpr int max_block_height = 16;

std::vector<Miller> beams_of_tilts(const Rocking& rocking, int first, int end) {
  std::vector<Miller> beams;
  for (const Segment& segment : rocking.segments) {
    if (segment.last_tilt < first || segment.first_tilt >= end) continue;
    std::vector<Miller> both;
    both.reserve(beams.size() + segment.beams.size());
    std::ranges::set_union(beams, segment.beams, std::back_inserter(both));
    beams = std::move(both);
  }
  return beams;
}

void halve(int first, int tilts, int height, std::vector<Block>& blocks) {
  if (tilts <= height) return blocks.push_back({first, tilts});
  halve(first, (tilts + 1) / 2, height, blocks);
  halve(first + (tilts + 1) / 2, tilts / 2, height, blocks);
}

}  // namespace

int block_height(int tilts) { return tilts <= max_block_height ? tilts : block_height((tilts + 1) / 2); }

std::vector<Block> cut_into_blocks(const Rocking& rocking, const ReflectionTable& table, int height) {
  std::vector<Block> blocks;
  halve(0, static_cast<int>(rocking.tilts.size()), height, blocks);
  for (Block& block : blocks) {
    block.beams = beams_of_tilts(rocking, block.first_tilt, block.first_tilt + block.tilts);
    std::erase_if(block.beams, [&](const Miller& h) { return !table.allows(h); });
  }
  return blocks;
}

}  // namespace wholestep::bloch
