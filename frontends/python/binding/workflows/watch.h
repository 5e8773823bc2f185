#pragma once

#include <wholestep/stopwatch.h>
#include <wholestep/workflow.h>

#include <mutex>

#include "frontends/python/binding/binding.h"

namespace wholestep::python {

/// Runs one workflow without the GIL, and passes on what it says to a `wholestep._workflows.calls.Listener`.
///
/// An exception in Python, such as that of Ctrl-C, is held back while the workflow stops and saves what it can.
class Watch {
 public:
  explicit Watch(nb::handle listener);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  template <class Workflow>
  auto run(const Workflow& workflow) {
    std::optional<decltype(workflow(observer_))> result;
    attend([&] { result.emplace(workflow(observer_)); });
    return *std::move(result);
  }

 private:
  void attend(const std::function<void()>& work);
  /// From any thread. Returns whether an exception is held.
  bool in_python(const std::function<void()>& call);
  bool wants_stop();
  void end_if_overdue();

  Observer observer_;
  /// The GIL guards these two.
  std::optional<nb::python_error> held_;
  Stopwatch since_held_;
  std::mutex rescue_mutex_;
  Observer::Rescue rescue_;
};

}  // namespace wholestep::python
