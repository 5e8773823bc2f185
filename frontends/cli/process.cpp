#include "frontends/cli/process.h"

#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <limits>
#include <mutex>
#include <new>

#include "frontends/cli/console.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::cli {
namespace {

using workflows::Ending;
using workflows::is_lead;

/// How long a rank that has failed waits for the others, which may in turn be waiting for a message from it.
constexpr double seconds_to_fail_together = 3;

constexpr int status_of(Ending::Kind kind) {
  switch (kind) {
    case Ending::Kind::success: return 0;
    case Ending::Kind::failure: return 1;
    case Ending::Kind::bad_input: return 2;
    case Ending::Kind::interruption: break;
  }
  return 130;
}

int report(const Ending& ending) {
  ending.kind == Ending::Kind::interruption ? tell("wholestep: " + ending.message + "\n")
                                            : report_error(ending.message);
  return status_of(ending.kind);
}

// Any thread may take the signal, so sig_atomic_t would not be enough.
std::atomic<bool> requested = false;
static_assert(std::atomic<bool>::is_always_lock_free);

/// A signal handler may not wake a thread that waits on a condition variable, so that thread has to look.
constexpr std::chrono::milliseconds time_between_looks{50};
/// The launcher ends a job when any rank exits, so the others leave that to the lead, in case it has the signal too.
constexpr std::chrono::seconds time_for_the_lead{10};

void watch(const std::stop_token& dismissal, const Observer::Rescue& rescue) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(lock, dismissal, time_between_looks, is_interrupted)) {
    if (dismissal.stop_requested()) return;
  }
  try {
    is_lead() ? tell("wholestep: " + rescue() + "\n") : std::this_thread::sleep_for(time_for_the_lead);
  } catch (const std::exception& error) {
    report_error(error.what());
  }
  // Destructors of statics would pull the compiled code from under the threads that are running it.
  std::_Exit(status_of(Ending::Kind::interruption));
}

void handle_interrupts(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

void leave(int /*signal*/) { std::_Exit(status_of(Ending::Kind::interruption)); }

void say_so_and_leave(int signal) {
  constexpr std::string_view message = "wholestep: interrupted\n";
  std::ignore = ::write(STDERR_FILENO, message.data(), message.size());
  leave(signal);
}

/// When `new` fails, there may be no memory to unwind with, and the caller may be a destructor, another thread or LLVM,
/// none of which can pass an exception on. Files are safe against a kill, so the process says why and ends there.
void exit_when_out_of_memory() {
  static const std::string message = error_text("out of memory\n" + workflows::advice_on_memory());
  std::set_new_handler([] {
    static std::mutex only_once;
    only_once.lock();
    std::fputs(message.c_str(), stderr);
    std::_Exit(status_of(Ending::Kind::failure));
  });
}

/// malloc reserves 64 MiB for each thread that uses it, which under `ulimit -v` may leave none for the case.
void bound_arenas_of_malloc() {
  constexpr std::int64_t bytes_for_each = 8 * (std::int64_t{64} << 20);
  mallopt(M_ARENA_MAX, static_cast<int>(std::max<std::int64_t>(memory_limit() / bytes_for_each, 1)));
}

}  // namespace

int run_process(const std::function<void()>& command) {
  // A limit on file size should be an error from the write, as a full disk is, and not the death of the process.
  std::signal(SIGXFSZ, SIG_IGN);
  const Ending start = workflows::attempt([] {
    exit_when_out_of_memory();
    bound_arenas_of_malloc();
    handle_interrupts(is_lead() ? say_so_and_leave : leave);
  });
  // MPI could not be started, so there is nobody to agree with.
  if (start.kind != Ending::Kind::success) return report(start);

  const Ending mine = workflows::attempt(command);
  const bool has_failed = mine.kind == Ending::Kind::failure || mine.kind == Ending::Kind::bad_input;
  if (!ranks::all_arrive(has_failed ? seconds_to_fail_together : std::numeric_limits<double>::infinity())) {
    return report({mine.kind, workflows::with_rank(ranks::index(), mine.message)});
  }
  const Ending ending = workflows::agreed(mine, /*name_rank=*/true);
  return is_lead() ? report(ending) : status_of(ending.kind);
}

std::jthread defer_interrupts(const Observer::Rescue& rescue) {
  // A second signal is no more urgent than the first: `timeout` and batch systems send two as a matter of course.
  handle_interrupts([](int) { requested = true; });
  // Ctrl-C also ends a `tee` that reads our output, and the restart file must still be written.
  std::signal(SIGPIPE, SIG_IGN);
  return rescue ? std::jthread(watch, rescue) : std::jthread();
}

bool is_interrupted() { return requested; }

}  // namespace wholestep::cli
