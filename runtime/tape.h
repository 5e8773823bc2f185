#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "ir/schedule.h"
#include "runtime/host.h"
#include "runtime/reversal.h"

namespace wholestep::runtime {

/// The share of a budget that each tape gets: in proportion to the least that it needs.
/// Throws an InputError, which gives the least that would do, if the budget is too small.
[[nodiscard]] std::vector<std::int64_t> share_budget(const std::vector<ir::Tape>& tapes, std::int64_t budget);

/// The slots of one reversed loop. They are sized when the loop starts, and kept for the next time.
class Tape final : private Sweeper {
 public:
  Tape(const ir::Tape& layout, std::int64_t budget) : layout_(layout), budget_(budget) {}

  [[nodiscard]] SlotSizes sizes() const { return {layout_.state_bytes, layout_.residual_bytes}; }
  [[nodiscard]] std::int64_t budget() const { return budget_; }
  [[nodiscard]] const Reversal& last_plan() const { return plan_; }

  /// If the buffer is on this tape, `pointer` will follow it from slot to slot.
  void track(int buffer, const ir::Place& place, void*& pointer);

  /// Calls `run_block` with the numbers of the step's four blocks, in the order that reverses so many steps.
  void reverse(std::int64_t steps, const std::function<void(int)>& run_block);

 private:
  struct Tracked {
    void** pointer;
    std::int64_t offset;
  };
  using Pointers = std::vector<Tracked>;

  void advance(std::int64_t from, std::int64_t to, std::int64_t residuals) override;
  void turn(std::int64_t state) override;
  void retreat(std::int64_t state, std::int64_t residuals) override;
  void point_at_state(const Pointers& pointers, std::int64_t slot) const;
  void point_at_residuals(std::int64_t slot) const;
  [[nodiscard]] std::int64_t residuals_start() const;

  ir::Tape layout_;
  std::int64_t budget_;
  Pointers state_;
  Pointers next_state_;
  Pointers residuals_;
  Reversal plan_;
  std::unique_ptr<Pages> memory_;
  std::int64_t capacity_ = -1;
  std::vector<std::int64_t> stack_;
  const std::function<void(int)>* run_block_ = nullptr;
};

}  // namespace wholestep::runtime
