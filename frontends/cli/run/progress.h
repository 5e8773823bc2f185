#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "frontends/cli/stopwatch.h"

namespace wholestep::cli {

/// Reports on standard error: a bar that redraws itself on a terminal, and at most nine plain lines elsewhere.
class Progress {
 public:
  /// `unit` is what a step is called, such as "sample".
  Progress(std::string unit, std::int64_t first_step, std::int64_t last_step, bool quiet);
  /// Erases the bar, so that whatever follows starts on a clean line.
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// The remark, such as "loss 0.1", ends the line.
  void update(std::int64_t step, std::string_view remark = {});

 private:
  enum class Style { silent, bar, lines };

  [[nodiscard]] std::string status(std::int64_t step) const;
  [[nodiscard]] double fraction(std::int64_t step) const { return static_cast<double>(step) / last_step_; }
  [[nodiscard]] bool is_due(std::int64_t step) const;

  std::string unit_;
  Style style_;
  std::int64_t first_step_;
  std::int64_t last_step_;
  std::int64_t shown_step_;
  Stopwatch since_start_;
  Stopwatch since_shown_;
};

/// Erases any bar, for a process that is about to end without unwinding.
void erase_progress_bar();

}  // namespace wholestep::cli
