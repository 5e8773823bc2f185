#include "runtime/cuda/unroll.h"

#include <algorithm>

namespace wholestep::runtime::cuda {
namespace {

using Kind = ir::Step::Kind;

/// Of one loop. A graph takes time and memory to build in proportion to its launches.
constexpr std::int64_t most_unrolled_launches = 1024;

bool is_short_loop(const ir::Step& step) {
  if (step.kind != Kind::repeat || step.has_control_buffer()) return false;
  const ir::Block& body = step.blocks[0];
  return step.count <= most_unrolled_launches / std::max<std::int64_t>(1, std::ssize(body)) &&
         std::ranges::all_of(body, [](const ir::Step& inner) { return inner.kind == Kind::launch; });
}

ir::Block unrolled(ir::Block block) {
  ir::Block result;
  for (ir::Step& step : block) {
    for (ir::Block& inner : step.blocks) inner = unrolled(std::move(inner));
    if (step.kind == Kind::once || is_short_loop(step)) {
      const std::int64_t count = step.kind == Kind::once ? 1 : step.count;
      for (std::int64_t i = 0; i < count; ++i) std::ranges::copy(step.blocks[0], std::back_inserter(result));
    } else {
      result.push_back(std::move(step));
    }
  }
  return result;
}

}  // namespace

ir::Schedule with_short_loops_unrolled(ir::Schedule schedule) {
  schedule.body = unrolled(std::move(schedule.body));
  return schedule;
}

}  // namespace wholestep::runtime::cuda
