#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

// The mean of a correlated series, its standard error, and whether either can be trusted.

namespace wholestep::workflows {

enum class Verdict : std::uint8_t { settled, too_short, drifting };

[[nodiscard]] std::string name_of(Verdict verdict);

struct TimeAverage {
  double mean = 0;
  /// NaN for a single sample.
  double error = 0;
  /// The integral of the autocorrelation over positive lags. It is never found to be less than half a block.
  double correlation_time = 0;
  Verdict verdict = Verdict::settled;
};

/// Several series as their means over consecutive blocks of samples, so that neither memory nor the cost of the
/// analysis grows with the length of a run.
struct Blocks {
  static constexpr std::int64_t most = 512;

  /// How many there are for so many samples, and the first sample of one of them.
  [[nodiscard]] static std::int64_t count_for(std::int64_t samples) { return samples < most ? samples : most; }
  [[nodiscard]] static std::int64_t start_of(std::int64_t block, std::int64_t samples) {
    return samples <= most ? block : block * samples / most;
  }

  std::vector<double> durations;
  /// A row for each block, and a column for each series.
  std::vector<double> means;
};

/// One for each series. There must be a block.
[[nodiscard]] std::vector<TimeAverage> averages_of(const Blocks& blocks);

}  // namespace wholestep::workflows
