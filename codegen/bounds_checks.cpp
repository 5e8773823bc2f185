#include "codegen/bounds_checks.h"

#include <algorithm>
#include <utility>

namespace wholestep::codegen {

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

}  // namespace wholestep::codegen
