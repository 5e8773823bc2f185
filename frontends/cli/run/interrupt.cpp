#include "frontends/cli/run/interrupt.h"

#include <atomic>
#include <csignal>

namespace wholestep::cli {
namespace {

// Any thread may take the signal, so sig_atomic_t would not be enough.
std::atomic<bool> requested = false;
static_assert(std::atomic<bool>::is_always_lock_free);

}  // namespace

void catch_interrupts() {
  // A second signal is no more urgent than the first: `timeout` and batch systems send two as a matter of course.
  struct sigaction action{};
  action.sa_handler = [](int) { requested = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Ctrl-C also ends a `tee` that reads our output, and the restart file must still be written.
  std::signal(SIGPIPE, SIG_IGN);
}

bool interrupt_requested() { return requested; }

}  // namespace wholestep::cli
