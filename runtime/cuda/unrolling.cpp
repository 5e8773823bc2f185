#include "runtime/cuda/unrolling.h"

#include <algorithm>
#include <map>
#include <span>

namespace wholestep::runtime::cuda {
namespace {

using Kind = ir::Step::Kind;

/// Of one loop. A graph takes time and memory to build in proportion to its launches.
constexpr std::int64_t most_unrolled_launches = 1024;
/// Buffers that go round in twos or in threes are back in place after so many steps.
constexpr int usual_period = 6;
/// Beside so many launches, the start of a graph costs little.
constexpr std::size_t ample_launches = 24;

bool is_swap(const ir::Step& step) { return step.kind == Kind::swap; }

bool is_short_loop(const ir::Step& step) {
  if (step.kind != Kind::repeat || step.has_control_buffer()) return false;
  const ir::Block& body = step.blocks[0];
  return step.count <= most_unrolled_launches / std::max<std::int64_t>(1, std::ssize(body)) &&
         std::ranges::all_of(body, is_straight);
}

/// A table of parameters is written once, so it cannot follow a buffer that moves.
bool may_take_table(std::span<const ir::Step> run, const ir::Schedule& schedule) {
  return std::ranges::any_of(run, [&](const ir::Step& step) {
    return !is_swap(step) && std::ssize(schedule.launches[step.operand].buffers) > ir::most_buffers_in_parameters;
  });
}

/// The first swap of a buffer that ends in another's memory.
ir::Step* first_unsettled(std::span<ir::Step> run) {
  std::map<int, int> homes;
  const auto home = [&](std::int64_t buffer) -> int& { return homes.try_emplace(buffer, buffer).first->second; };
  for (const ir::Step& step : run) {
    if (is_swap(step)) std::swap(home(step.operand), home(step.count));
  }
  const auto found = std::ranges::find_if(run, [&](const ir::Step& step) {
    return is_swap(step) && (home(step.operand) != step.operand || home(step.count) != step.count);
  });
  return found == run.end() ? nullptr : &*found;
}

ir::Step* first_swap(std::span<ir::Step> run) {
  const auto found = std::ranges::find_if(run, is_swap);
  return found == run.end() ? nullptr : &*found;
}

/// A swap holds the copy that can stand for it.
void settle_run(std::span<ir::Step> run, const ir::Schedule& schedule) {
  const auto first_to_copy = may_take_table(run, schedule) ? first_swap : first_unsettled;
  while (ir::Step* swap = first_to_copy(run)) *swap = ir::Step(swap->blocks.at(0).at(0));
  for (ir::Step& step : run) step.blocks.clear();
}

}  // namespace

bool is_straight(const ir::Step& step) { return step.kind == Kind::launch || is_swap(step); }

ir::Block with_short_loops_unrolled(ir::Block block) {
  ir::Block result;
  for (ir::Step& step : block) {
    for (ir::Block& inner : step.blocks) inner = with_short_loops_unrolled(std::move(inner));
    if (step.kind == Kind::once || is_short_loop(step)) {
      const std::int64_t count = step.kind == Kind::once ? 1 : step.count;
      for (std::int64_t i = 0; i < count; ++i) std::ranges::copy(step.blocks[0], std::back_inserter(result));
    } else {
      result.push_back(std::move(step));
    }
  }
  return result;
}

void settle_swaps(ir::Block& block, const ir::Schedule& schedule) {
  for (auto first = block.begin(); first != block.end();) {
    const auto control = std::find_if_not(first, block.end(), is_straight);
    settle_run({first, control}, schedule);
    if (control == block.end()) return;
    for (ir::Block& inner : control->blocks) settle_swaps(inner, schedule);
    first = control + 1;
  }
}

std::vector<ir::Block> stride_of(const ir::Block& body, const ir::Schedule& schedule) {
  const int passes = usual_period * (usual_period * body.size() < ample_launches ? 2 : 1);
  const bool pays = body.size() < ample_launches || std::ranges::any_of(body, is_swap);
  if (!pays || passes * std::ssize(body) > most_unrolled_launches || !std::ranges::all_of(body, is_straight) ||
      may_take_table(body, schedule))
    return {};
  ir::Block all;
  for (int pass = 0; pass < passes; ++pass) std::ranges::copy(body, std::back_inserter(all));
  settle_run(all, schedule);
  std::vector<ir::Block> stride;
  for (auto pass = all.begin(); pass != all.end(); pass += std::ssize(body))
    stride.emplace_back(pass, pass + std::ssize(body));
  return stride;
}

}  // namespace wholestep::runtime::cuda
