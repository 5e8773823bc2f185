#pragma once

#include <wholestep/stopwatch.h>
#include <wholestep/workflow.h>

#include "frontends/workflows/common/claim.h"

namespace wholestep::workflows {

/// One workflow's side of its observer. It also keeps the time, the warnings and the stages, for the result and the
/// log.
class Reporter {
 public:
  struct Event {
    double seconds = 0;
    std::string stage;
    std::string message;
  };

  /// A function that is empty does what it would by default.
  explicit Reporter(Observer observer);

  [[nodiscard]] const Observer& observer() const { return observer_; }
  [[nodiscard]] double seconds() const { return stopwatch_.seconds(); }
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }

  void note(const std::string& line) const { observer_.note(line); }
  void warn(std::string_view message);
  /// For the libraries that take a function.
  [[nodiscard]] auto warner() { return std::bind_front(&Reporter::warn, this); }
  void stage(const std::string& name, const std::string& message);

  /// Collective: whether the observer of any rank wants that.
  [[nodiscard]] bool should_stop() const;

  /// Collective. With the warnings, the time in all, and the lead's profile.
  [[nodiscard]] Result result(std::string summary, Costs costs, Paths files = {},
                              const std::string& profile = {}) const;

 private:
  Observer observer_;
  Stopwatch stopwatch_;
  std::vector<std::string> warnings_;
  std::vector<Event> events_;
};

/// Reports how far some countable work has come, and that it is over.
class ProgressMeter {
 public:
  ProgressMeter(const Reporter& reporter, std::string unit, std::int64_t first, std::int64_t last)
      : observer_(reporter.observer()),
        progress_{.unit = std::move(unit), .first = first, .done = first, .last = last} {}
  ~ProgressMeter();
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;

  void update(std::int64_t done, std::string remark = {});

 private:
  const Observer& observer_;
  Progress progress_;
  Stopwatch stopwatch_;
};

/// Work that may be ended from outside while this lives: at once, by the rescue that it offers the observer, or where
/// the work itself asks whether to stop.
class Stoppable {
 public:
  /// Runs on the lead, and perhaps on another thread while the work goes on. It saves what can be saved, and returns
  /// the rest of a sentence that starts with "interrupted".
  using Keep = std::function<std::string()>;

  Stoppable(const Reporter& reporter, const FolderLock& lock, Keep keep = [] { return "; nothing was written"; });
  ~Stoppable() { reporter_.observer().offer_rescue({}); }
  Stoppable(const Stoppable&) = delete;
  Stoppable& operator=(const Stoppable&) = delete;

  /// Both are collective, and throw Interrupted.
  [[noreturn]] void stop() const;
  void stop_if_asked() const;

 private:
  const Reporter& reporter_;
  Keep keep_;
};

}  // namespace wholestep::workflows
