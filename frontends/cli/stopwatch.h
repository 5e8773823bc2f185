#pragma once

#include <algorithm>
#include <chrono>

namespace wholestep::cli {

/// Wall-clock time since construction.
class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Spaces out the saving of progress, so that it takes a small share of the time however slow the disk is.
class SavePace {
 public:
  explicit SavePace(double least_seconds = 0) : least_seconds_(least_seconds) {}

  [[nodiscard]] bool is_due() const { return since_.seconds() >= std::max(least_seconds_, cost_ / greatest_share); }

  template <class Save>
  void time(const Save& save) {
    const Stopwatch stopwatch;
    save();
    cost_ = stopwatch.seconds();
    since_ = {};
  }

 private:
  static constexpr double greatest_share = 0.02;

  double least_seconds_;
  double cost_ = 0;
  Stopwatch since_;
};

}  // namespace wholestep::cli
