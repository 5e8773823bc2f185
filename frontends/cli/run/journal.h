#pragma once

#include <string>
#include <vector>

#include "frontends/cli/case.h"
#include "frontends/cli/stopwatch.h"

namespace wholestep::cli {

/// What a run has done and when. It tells the user as much of that as was asked for, on standard error.
class Journal {
 public:
  struct Event {
    double seconds = 0;
    std::string stage;
    std::string message;
  };

  Journal(const Stopwatch& since_start, Verbosity verbosity) : since_start_(since_start), verbosity_(verbosity) {}

  /// Shown unless the run is quiet.
  void note(const std::string& line) const;
  /// Shown only in detail, and not kept, since there may be no end of these.
  void remark(const std::string& stage, const std::string& message) const;
  /// Shown only in detail.
  void record(const std::string& stage, const std::string& message);

  [[nodiscard]] Verbosity verbosity() const { return verbosity_; }
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }

 private:
  const Stopwatch& since_start_;
  Verbosity verbosity_;
  std::vector<Event> events_;
};

}  // namespace wholestep::cli
