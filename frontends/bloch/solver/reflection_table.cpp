#include "frontends/bloch/solver/reflection_table.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/solver/blocks.h"

namespace wholestep::bloch {
namespace {

/// Room for a cubic cell of 50 Å with g_max at 3.
constexpr double max_table_box = 1 << 28;

Miller span_of(std::span<const Miller> beams) {
  Miller reach{};
  for (int axis = 0; axis < 3 && !beams.empty(); ++axis) {
    const auto [least, most] = std::ranges::minmax(beams, {}, [&](const Miller& h) { return h[axis]; });
    reach[axis] = most[axis] - least[axis];
  }
  return reach;
}

}  // namespace

ReflectionTable::ReflectionTable(std::span<const Rocking> rockings, std::vector<Vector3> centrings)
    : centrings_(std::move(centrings)) {
  const auto for_each_block = [&](const auto& visit) {
    for (const Rocking& rocking : rockings) {
      const int height = block_height(static_cast<int>(rocking.tilts.size()));
      for (const Block& block : cut_into_blocks(rocking, *this, height)) visit(block.own_indices);
    }
  };
  Miller reach{};
  for_each_block([&](const std::vector<Miller>& beams) {
    std::ranges::transform(reach, span_of(beams), reach.begin(), std::ranges::max);
  });
  reserve(reach);
  for_each_block([&](const std::vector<Miller>& beams) {
    for (auto p = beams.begin(); p != beams.end(); ++p) {
      for (auto q = beams.begin(); q != p; ++q) add({(*p)[0] - (*q)[0], (*p)[1] - (*q)[1], (*p)[2] - (*q)[2]});
    }
  });
}

ReflectionTable::ReflectionTable(const Matrix3& basis, double limit, std::vector<Vector3> centrings)
    : centrings_(std::move(centrings)) {
  Miller reach{};
  std::ranges::transform(inverse(basis), reach.begin(), [&](const Vector3& edge) {
    return static_cast<int>(std::min(limit * length(edge) + 1, max_table_box));
  });
  reserve(reach);
  for (int h = 0; h <= reach[0]; ++h) {
    for (int k = -reach[1]; k <= reach[1]; ++k) {
      for (int l = -reach[2]; l <= reach[2]; ++l) {
        const Vector3 g = times(basis, Miller{h, k, l});
        if (dot(g, g) <= limit * limit * (1 + 1e-12) && allows({h, k, l})) add({h, k, l});
      }
    }
  }
}

bool ReflectionTable::allows(const Miller& h) const { return centring_allows(centrings_, h); }

bool ReflectionTable::spans(std::span<const Miller> beams) const {
  return std::ranges::equal(span_of(beams), extents_,
                            [](std::int64_t reach, std::int64_t extent) { return 2 * reach < extent; });
}

void ReflectionTable::reserve(const Miller& reach) {
  std::ranges::transform(reach, extents_.begin(), [](std::int64_t each) { return 2 * each + 1; });
  if (static_cast<double>(extents_[0]) * static_cast<double>(extents_[1] * extents_[2]) > max_table_box) {
    throw InputError(
        fmt::format("structure factors would be needed out to the indices {} {} {}, which are too many; lower g_max",
                    reach[0], reach[1], reach[2]));
  }
  const auto keys = static_cast<std::uint64_t>(extents_[0] * extents_[1] * extents_[2]);
  Array entries = Array::unfilled(DType::int32, {static_cast<std::int64_t>(std::bit_ceil(keys))});
  entries_ = entries.values<std::int32_t>();
  std::ranges::fill(entries_, -1);
  tensor_ = std::move(entries);
  add({});
}

void ReflectionTable::add(const Miller& h) {
  if (entry(key(h)) >= 0) return;
  const auto number = static_cast<std::int32_t>(reflections_.size());
  entries_[entries_.size() / 2 - key(h)] = 2 * number + 1;
  entries_[entries_.size() / 2 + key(h)] = 2 * number;
  reflections_.push_back(h);
}

}  // namespace wholestep::bloch
