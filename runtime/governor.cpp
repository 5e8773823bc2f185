#include "runtime/governor.h"

#include <algorithm>

namespace wholestep::runtime {

void Governor::observe(double rate) {
  if (!on_trial_) recent_rates_ = {recent_rates_[1], recent_rates_[2], rate};
  if (--windows_left_ > 0) return;

  on_trial_ = !on_trial_;
  if (on_trial_) {
    uses_team_ = !uses_team_;
    windows_left_ = trial_windows;
    return;
  }
  const double loss = std::ranges::max(recent_rates_) / rate - 1;
  if (loss > 0) uses_team_ = !uses_team_;
  // A trial that was itself disturbed must not rule the team out for long.
  const double most = uses_team_ ? 1000 : 1;
  windows_left_ = least_windows + static_cast<std::int64_t>(windows_per_loss * std::clamp(loss, 0.0, most));
}

}  // namespace wholestep::runtime
