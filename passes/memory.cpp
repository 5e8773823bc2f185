#include "passes/memory.h"

#include "ir/packing.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// Numbers the steps in program order. A buffer that a loop or branch touches is alive throughout it, unless it is
/// declared inside.
void find_lifetimes(const Plan& plan, const Block& block, int depth, int& time, std::vector<Lifetime>& lifetimes) {
  for (const Step& step : block) {
    const int start = time++;
    for (const Block& inner : step.blocks) find_lifetimes(plan, inner, depth + 1, time, lifetimes);
    for (const int id : buffers_touched(plan, step)) {
      const Buffer& buffer = plan.buffers[id];
      if (buffer.place.home != Place::Home::arena || buffer.depth > depth) continue;
      lifetimes[id].bytes = buffer.bytes();
      lifetimes[id].touch(start);
      lifetimes[id].touch(time - 1);
    }
  }
}

}  // namespace

void plan_memory(Plan& plan) {
  std::vector<Lifetime> lifetimes(plan.buffers.size());
  int time = 0;
  find_lifetimes(plan, plan.body, 0, time, lifetimes);
  const Packing packing = pack(lifetimes);
  for (std::size_t i = 0; i < plan.buffers.size(); ++i) {
    if (plan.buffers[i].place.home == Place::Home::arena) plan.buffers[i].place.position = packing.offsets[i];
  }
  plan.arena_bytes = packing.bytes;
}

}  // namespace wholestep::passes
