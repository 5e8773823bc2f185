#pragma once

#include <wholestep/case.h>
#include <wholestep/stopwatch.h>

#include <string_view>
#include <thread>

// Of the ranks of an MPI job only the first is heard, except through `report_error`.

namespace wholestep::cli {

/// Writes to standard error, in place of any progress bar. Failure is ignored: a run matters more than its commentary.
void tell(std::string_view text);
/// Writes to standard output. Failure is an Error, since this may be all that was asked for.
void print(std::string_view text);
/// Each line is marked, so that any of them can be found in a log.
[[nodiscard]] std::string error_text(std::string_view message);
void report_error(std::string_view message);

/// The terminal as a workflow's observer. Progress is a bar that redraws itself, or at most nine plain lines.
class Console {
 public:
  /// In detail it shows these diagnostics of each frame.
  explicit Console(Verbosity verbosity, std::vector<Quantity> diagnostics = {})
      : verbosity_(verbosity), diagnostics_(std::move(diagnostics)) {}

  /// It must not outlive this.
  [[nodiscard]] Observer observer();
  /// Prints any profile, and the summary unless it is to be quiet.
  void show(const Result& result) const;

 private:
  void show_progress(const Progress& progress);
  void show_detail(const std::string& stage, const std::string& message) const;

  Verbosity verbosity_;
  std::vector<Quantity> diagnostics_;
  Stopwatch since_start_;
  std::optional<std::int64_t> shown_;
  Stopwatch since_shown_;
  /// While a workflow offers a rescue.
  std::jthread rescuer_;
};

}  // namespace wholestep::cli
