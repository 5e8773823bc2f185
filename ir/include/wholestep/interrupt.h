#pragma once

#include <functional>

namespace wholestep {

/// While one lives, the loops that its thread runs call `check` between their steps, some twenty times a second. An
/// exception from it ends the program, which can be called again.
class InterruptCheck {
 public:
  explicit InterruptCheck(std::function<void()> check);
  ~InterruptCheck();
  InterruptCheck(const InterruptCheck&) = delete;
  InterruptCheck& operator=(const InterruptCheck&) = delete;

  /// Calls that of the thread's innermost one, if it is due.
  static void poll();

 private:
  std::function<void()> check_;
  InterruptCheck* outer_;
  double due_;
};

}  // namespace wholestep
