#include "runtime/tape.h"

#include <fmt/core.h>

#include <algorithm>

namespace wholestep::runtime {
namespace {

std::int64_t least_budget(const ir::Tape& tape) {
  return SlotSizes{tape.state_bytes, tape.residual_bytes}.least_budget();
}

}  // namespace

std::vector<std::int64_t> share_budget(const std::vector<ir::Tape>& tapes, std::int64_t budget) {
  std::int64_t least = 0;
  for (const ir::Tape& tape : tapes) least += least_budget(tape);
  if (budget < least) {
    throw InputError(fmt::format(
        "a memory budget of {} bytes is too small for reverse mode; the least that would do is {}", budget, least));
  }
  std::vector<std::int64_t> shares;
  for (const ir::Tape& tape : tapes) {
    shares.push_back(
        least == 0 ? 0 : static_cast<std::int64_t>(static_cast<long double>(budget) * least_budget(tape) / least));
  }
  return shares;
}

void Tape::track(int buffer, const ir::Place& place, void*& pointer) {
  if (std::ranges::count(layout_.state, buffer) > 0) state_.push_back({&pointer, place.position});
  if (std::ranges::count(layout_.next_state, buffer) > 0) next_state_.push_back({&pointer, place.position});
  if (std::ranges::count(layout_.residuals, buffer) > 0) residuals_.push_back({&pointer, place.position});
}

void Tape::reverse(std::int64_t steps, const std::function<void(int)>& run_block) {
  if (!memory_ || steps != plan_.steps) plan_ = plan_reversal(sizes(), budget_, steps);
  if (const std::int64_t bytes = residuals_start() + plan_.taped_steps * layout_.residual_bytes; bytes > capacity_) {
    capacity_ = -1;
    memory_.reset();
    memory_ = std::make_unique<Pages>(bytes);
    capacity_ = bytes;
  }
  stack_.reserve(plan_.checkpoints);
  run_block_ = &run_block;
  point_at_state(state_, 0);
  run_block(0);
  sweep(plan_, *this, stack_);
}

void Tape::advance(std::int64_t from, std::int64_t to, std::int64_t residuals) {
  point_at_state(state_, from);
  point_at_state(next_state_, to);
  point_at_residuals(residuals);
  (*run_block_)(1);
}

void Tape::turn(std::int64_t state) {
  point_at_state(state_, state);
  (*run_block_)(2);
}

void Tape::retreat(std::int64_t state, std::int64_t residuals) {
  point_at_state(state_, state);
  point_at_residuals(residuals);
  (*run_block_)(3);
}

void Tape::point_at_state(const Pointers& pointers, std::int64_t slot) const {
  for (const auto& [pointer, offset] : pointers) *pointer = memory_->data() + slot * layout_.state_bytes + offset;
}

void Tape::point_at_residuals(std::int64_t slot) const {
  std::byte* start = memory_->data() + residuals_start() + slot * layout_.residual_bytes;
  for (const auto& [pointer, offset] : residuals_) *pointer = start + offset;
}

std::int64_t Tape::residuals_start() const {
  return ir::round_up(plan_.state_slots() * layout_.state_bytes, ir::buffer_alignment);
}

}  // namespace wholestep::runtime
