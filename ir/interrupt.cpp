#include <wholestep/interrupt.h>

#include <ctime>
#include <utility>

namespace wholestep {
namespace {

constexpr double seconds_between_checks = 0.05;

thread_local InterruptCheck* innermost_check = nullptr;

/// A step may take only nanoseconds, and this clock is the quickest to read.
double coarse_seconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

InterruptCheck::InterruptCheck(std::function<void()> check)
    : check_(std::move(check)),
      outer_(std::exchange(innermost_check, this)),
      due_(coarse_seconds() + seconds_between_checks) {}

InterruptCheck::~InterruptCheck() { innermost_check = outer_; }

void InterruptCheck::poll() {
  InterruptCheck* const current = innermost_check;
  if (current == nullptr || coarse_seconds() < current->due_) return;
  current->check_();
  current->due_ = coarse_seconds() + seconds_between_checks;
}

}  // namespace wholestep
