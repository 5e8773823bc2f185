#include <utility>

#include "ir/packing.h"
#include "passes/memory/memory.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// Smaller arrays stay in the cache however they lie.
constexpr std::int64_t least_padded_on_tape = 1 << 17;

/// An odd number of cache lines, if it is large. Arrays of one shape then start in different sets of the cache, and a
/// kernel that reads thirty of them runs twice as fast.
std::int64_t padded_bytes(const Buffer& buffer) {
  const std::int64_t lines = ceil_div(buffer.bytes(), buffer_alignment);
  return lines < 16 ? buffer.bytes() : (lines | 1) * buffer_alignment;
}

/// Numbers the steps in program order. A buffer that a loop or branch touches is alive throughout it, unless it is
/// declared inside.
void find_lifetimes(const Plan& plan, const Block& block, int depth, int& time, std::vector<Lifetime>& lifetimes) {
  for (const Step& step : block) {
    const int start = time++;
    for (const Block& inner : step.blocks) find_lifetimes(plan, inner, depth + 1, time, lifetimes);
    for (const int id : buffers_touched(plan, step)) {
      const Buffer& buffer = plan.buffers[id];
      if (buffer.place.home != Place::Home::arena || buffer.depth > depth) continue;
      lifetimes[id].bytes = padded_bytes(buffer);
      lifetimes[id].touch(start);
      lifetimes[id].touch(time - 1);
    }
  }
}

/// Buffers that trade their memory may each hold that of any other, so all are alive for as long as any is.
void join_swapped(const Plan& plan, std::vector<Lifetime>& lifetimes) {
  for (bool grew = true; std::exchange(grew, false);) {
    for_each_step(plan.body, [&](const Step& step) {
      if (step.kind != Step::Kind::swap) return;
      Lifetime& one = lifetimes[step.operand];
      Lifetime& other = lifetimes[step.count];
      grew = grew || one.first != other.first || one.last != other.last;
      one.touch(other.first);
      one.touch(other.last);
      other = one;
    });
  }
}

/// Places buffers one after another in a slot, and returns its size. Small ones are packed, as a tape has many slots.
std::int64_t fill_slot(Plan& plan, const std::vector<int>& buffers) {
  std::int64_t end = 0;
  std::int64_t widest = 1;
  for (const int id : buffers) {
    Buffer& buffer = plan.buffers[id];
    const std::int64_t alignment = buffer.bytes() < 16 * buffer_alignment ? sizeof(double) : buffer_alignment;
    buffer.place.position = round_up(end, alignment);
    end = buffer.place.position + (buffer.bytes() < least_padded_on_tape ? buffer.bytes() : padded_bytes(buffer));
    widest = std::max(widest, alignment);
  }
  return round_up(end, widest);
}

}  // namespace

void plan_memory(Plan& plan) {
  for (Tape& tape : plan.tapes) {
    fill_slot(plan, tape.next_state);
    tape.state_bytes = fill_slot(plan, tape.state);
    tape.residual_bytes = fill_slot(plan, tape.residuals);
  }
  std::vector<Lifetime> lifetimes(plan.buffers.size());
  int time = 0;
  find_lifetimes(plan, plan.body, 0, time, lifetimes);
  join_swapped(plan, lifetimes);
  const Packing packing = pack(lifetimes);
  for (std::size_t i = 0; i < plan.buffers.size(); ++i) {
    if (plan.buffers[i].place.home == Place::Home::arena) plan.buffers[i].place.position = packing.offsets[i];
  }
  plan.arena_bytes = packing.bytes;
}

}  // namespace wholestep::passes
