#pragma once

#include <wholestep/stopwatch.h>
#include <algorithm>

namespace wholestep::cli {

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
