#include "codegen/prefetches.h"

#include <algorithm>
#include <map>

namespace wholestep::codegen {
namespace {

/// The least number of routines from a prefetch to its use.
constexpr int margin = 2;

}  // namespace

std::vector<Draft> with_prefetches(std::vector<Draft> drafts, std::vector<Draft> prefetches) {
  const auto count = std::ssize(drafts);
  const auto first_use = [&](const Draft& prefetch) {
    const auto uses = [&](const Draft& draft) { return std::ranges::count(draft.storages, prefetch.storages[0]) > 0; };
    return std::ranges::find_if(drafts, uses) - drafts.begin();
  };
  std::erase_if(prefetches, [&](const Draft& prefetch) { return first_use(prefetch) == count; });
  std::ranges::stable_sort(prefetches, {}, first_use);

  const auto even_place = [&](std::int64_t i) { return i * count / std::ssize(prefetches); };
  std::int64_t lead = 0;
  for (int i = 0; i < prefetches.size(); ++i) lead = std::max(lead, even_place(i) + margin - first_use(prefetches[i]));

  std::multimap<std::int64_t, Draft> in_order;
  for (int i = 0; i < prefetches.size(); ++i) {
    const std::int64_t place = std::max(even_place(i) - lead, -count);
    prefetches[i].role = place < 0 ? Role::prefetches_next : Role::prefetches;
    in_order.emplace(ir::floor_mod(place, count), std::move(prefetches[i]));
  }
  for (int place = 0; place < count; ++place) in_order.emplace(place, std::move(drafts[place]));
  drafts.clear();
  for (auto& [place, draft] : in_order) drafts.push_back(std::move(draft));
  return drafts;
}

}  // namespace wholestep::codegen
