#pragma once

#include <functional>
#include <thread>

namespace wholestep::cli {

/// From now on, SIGINT and SIGTERM end the process at once with ExitStatus::interrupted. That suits a command for as
/// long as it has nothing to save or to tidy.
void exit_on_interrupts();

/// From now on, SIGINT and SIGTERM only ask the process to stop, and a closed pipe does not stop it at all.
void catch_interrupts();

/// Of this rank alone.
[[nodiscard]] bool interrupt_requested();

/// While it lives, an interrupt ends the process with ExitStatus::interrupted. This is for work that cannot be cut into
/// chunks: a gradient is one call of compiled code, which may take hours.
class ExitOnInterrupt {
 public:
  /// `last_act` runs on another thread of the lead, while the work goes on.
  explicit ExitOnInterrupt(std::function<void()> last_act);

 private:
  std::jthread watcher_;
};

}  // namespace wholestep::cli
