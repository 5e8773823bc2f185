#include "ir/packing.h"

#include <algorithm>
#include <numeric>

#include "ir/schedule.h"

namespace wholestep::ir {

void Lifetime::touch(int time) {
  first = last < first ? time : std::min(first, time);
  last = std::max(last, time);
}

Packing pack(const std::vector<Lifetime>& lifetimes) {
  std::vector<int> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int i) { return lifetimes[i].last < lifetimes[i].first; });
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return lifetimes[i].bytes; });

  Packing packing{.offsets = std::vector<std::int64_t>(lifetimes.size())};
  using Placed = std::pair<std::int64_t, Lifetime>;
  std::vector<Placed> placed;
  for (const int i : order) {
    const Lifetime& next = lifetimes[i];
    std::int64_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (start >= offset + next.bytes) break;
      const bool alive_together = other.first <= next.last && next.first <= other.last;
      if (alive_together) offset = std::max(offset, round_up(start + other.bytes, buffer_alignment));
    }
    placed.emplace(std::ranges::upper_bound(placed, offset, {}, &Placed::first), offset, next);
    packing.offsets[i] = offset;
    packing.bytes = std::max(packing.bytes, round_up(offset + next.bytes, buffer_alignment));
  }
  return packing;
}

}  // namespace wholestep::ir
