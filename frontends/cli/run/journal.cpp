#include "frontends/cli/run/journal.h"

#include <fmt/core.h>

#include "frontends/cli/console.h"

namespace wholestep::cli {

void Journal::note(const std::string& line) const {
  if (verbosity_ != Verbosity::quiet) tell(line + "\n");
}

void Journal::remark(const std::string& stage, const std::string& message) const {
  if (verbosity_ == Verbosity::detailed)
    note(fmt::format("[{:8.3f} s] {}: {}", since_start_.seconds(), stage, message));
}

void Journal::record(const std::string& stage, const std::string& message) {
  events_.push_back({since_start_.seconds(), stage, message});
  remark(stage, message);
}

}  // namespace wholestep::cli
