#include "codegen/draft_passes.h"

#include <algorithm>
#include <map>
#include <utility>

namespace wholestep::codegen {
namespace {

/// The least number of routines from a prefetch to its use.
constexpr int margin = 2;

}  // namespace

Draft with_bounds_checks(Draft draft) {
  const std::vector<Instruction> unchecked = std::exchange(draft.routine.body, {});
  std::vector<Instruction>& body = draft.routine.body;
  const auto guard = [&](bool varying, Id offset, Id count, std::int64_t limit) {
    body.push_back({.code = Code::guard,
                    .varying = varying,
                    .arguments = {offset, count, none, none},
                    .number = std::max<std::int64_t>(limit, 0)});
  };
  // A tile is inside if its first row is, with room for the others.
  const auto guard_tile = [&](int slot, Id offset, Id stride) {
    guard(true, offset, none, draft.storages[slot].elements - (draft.routine.lanes - 1) * body[stride].number);
  };
  std::vector<Id> new_ids;
  for (Instruction instruction : unchecked) {
    for (Id& argument : instruction.arguments) argument = argument == none ? none : new_ids[argument];
    const auto [first, second, third, fourth] = instruction.arguments;
    if (instruction.code == Code::load || instruction.code == Code::store)
      guard(instruction.varying, first, second, draft.storages[instruction.slot].elements);
    if (instruction.code == Code::transpose) {
      guard_tile(instruction.slot, first, second);
      guard_tile(instruction.source_slot, third, fourth);
    }
    new_ids.push_back(static_cast<Id>(body.size()));
    body.push_back(instruction);
  }
  return draft;
}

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
