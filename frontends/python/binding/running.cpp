#include "frontends/python/binding/binding.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>

// An interpreter that is ending kills a daemon thread as it asks for the GIL, which C++ frames cannot survive, and the
// process then destroys what that thread may be using. So the interpreter first waits for each to stop for good.

namespace wholestep::python {
namespace {

constexpr double longest_wait_seconds = 60;

std::atomic<int> running_threads = 0;
std::atomic<bool> is_ending = false;
thread_local bool ends_interpreter = false;
thread_local int depth = 0;

/// The thread is running, and does not hold the GIL.
void stop_if_ending() {
  if (!is_ending || ends_interpreter) return;
  --running_threads;
  while (true) pause();
}

void check_signals() {
  stop_if_ending();
  const nb::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void stop_other_threads() {
  is_ending = ends_interpreter = true;
  const nb::gil_scoped_release release;
  for (const Stopwatch waiting; running_threads > 0 && waiting.seconds() < longest_wait_seconds;)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

Running::Running() : check_(check_signals) {
  if (depth++ == 0) ++running_threads;
  state_ = PyEval_SaveThread();
  stop_if_ending();
}

Running::~Running() {
  stop_if_ending();
  PyEval_RestoreThread(state_);
  if (--depth == 0) --running_threads;
}

void watch_for_exit() {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(stop_other_threads));
  pthread_atfork(nullptr, nullptr, [] { running_threads = depth > 0 ? 1 : 0; });
}

}  // namespace wholestep::python
