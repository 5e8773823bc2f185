#include "frontends/cli/run/interrupt.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <tuple>

#include "frontends/cli/agreement.h"
#include "frontends/cli/console.h"
#include "frontends/cli/options.h"
#include "frontends/cli/run/progress.h"

namespace wholestep::cli {
namespace {

// Any thread may take the signal, so sig_atomic_t would not be enough.
std::atomic<bool> requested = false;
static_assert(std::atomic<bool>::is_always_lock_free);

/// A signal handler may not wake a thread that waits on a condition variable, so that thread has to look.
constexpr std::chrono::milliseconds time_between_looks{50};
/// The launcher ends a job when any rank exits, so the others leave that to the lead, in case it has the signal too.
constexpr std::chrono::seconds time_for_the_lead{10};

void watch(const std::stop_token& dismissal, const std::function<void()>& last_act) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(lock, dismissal, time_between_looks, interrupt_requested)) {
    if (dismissal.stop_requested()) return;
  }
  erase_progress_bar();
  try {
    is_lead() ? last_act() : std::this_thread::sleep_for(time_for_the_lead);
  } catch (const std::exception& error) {
    report_error(error.what());
  }
  // Destructors of statics would pull the compiled code from under the threads that are running it.
  std::_Exit(static_cast<int>(ExitStatus::interrupted));
}

void handle_interrupts(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

void leave(int /*signal*/) { std::_Exit(static_cast<int>(ExitStatus::interrupted)); }

void say_so_and_leave(int signal) {
  constexpr std::string_view message = "wholestep: interrupted\n";
  std::ignore = ::write(STDERR_FILENO, message.data(), message.size());
  leave(signal);
}

}  // namespace

void exit_on_interrupts() { handle_interrupts(is_lead() ? say_so_and_leave : leave); }

void catch_interrupts() {
  // A second signal is no more urgent than the first: `timeout` and batch systems send two as a matter of course.
  handle_interrupts([](int) { requested = true; });
  // Ctrl-C also ends a `tee` that reads our output, and the restart file must still be written.
  std::signal(SIGPIPE, SIG_IGN);
}

bool interrupt_requested() { return requested; }

ExitOnInterrupt::ExitOnInterrupt(std::function<void()> last_act) : watcher_(watch, std::move(last_act)) {}

}  // namespace wholestep::cli
