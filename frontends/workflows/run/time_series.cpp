#include "frontends/workflows/run/time_series.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace wholestep::workflows {
namespace {

/// With fewer independent samples, an error is itself uncertain by a third or more.
constexpr double least_independent = 16;
/// In standard errors. Those are rough, so this is well beyond what a Gaussian would need.
constexpr double significant_drift = 4;
/// A series that varies by less than this share of its mean has settled, whatever rounding makes of its last digits.
constexpr double negligible_variation = 1e-6;

using Series = std::span<const double>;

double dot(Series a, Series b) { return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0); }
double mean_of(Series x) { return std::reduce(x.begin(), x.end()) / static_cast<double>(x.size()); }

// The sum of the autocovariances over all lags, which is n times the variance of the mean of n terms. It is cut off
// where a pair of them is no longer positive: Geyer's initial positive sequence. Each of the `fitted` numbers that were
// taken out of the residuals has lowered every autocovariance by about the sum over n, which is made good.
double long_run_variance(Series residuals, int fitted) {
  const std::size_t n = residuals.size();
  const auto at_lag = [&](std::size_t lag) { return dot(residuals.subspan(lag), residuals) / static_cast<double>(n); };
  double sum = -at_lag(0);
  std::size_t lag = 0;
  for (; lag == 0 || 2 * lag < n; lag += 2) {
    const double pair = at_lag(lag) + at_lag(lag + 1);
    if (lag > 0 && pair <= 0) break;
    sum += 2 * pair;
  }
  return std::max(sum, at_lag(0)) * (1 + fitted * (2.0 * static_cast<double>(lag) - 1) / static_cast<double>(n));
}

bool has_trend(Series deviations) {
  std::vector<double> times(deviations.size());
  std::iota(times.begin(), times.end(), (1.0 - static_cast<double>(times.size())) / 2);
  const double slope = dot(times, deviations) / dot(times, times);
  std::vector<double> residuals(times.size());
  std::ranges::transform(deviations, times, residuals.begin(), [&](double x, double t) { return x - slope * t; });
  return std::abs(slope) > significant_drift * std::sqrt(long_run_variance(residuals, 2) / dot(times, times));
}

/// Geweke's test, of the first tenth against the second half. A transient would inflate any error from all of it.
bool starts_elsewhere(Series deviations) {
  const Series early = deviations.first(deviations.size() / 10);
  const Series late = deviations.last(deviations.size() / 2);
  const double level = mean_of(late);
  std::vector<double> residuals(late.size());
  std::ranges::transform(late, residuals.begin(), [&](double x) { return x - level; });
  const double weight = 1.0 / static_cast<double>(early.size()) + 1.0 / static_cast<double>(late.size());
  return std::abs(mean_of(early) - level) > significant_drift * std::sqrt(long_run_variance(residuals, 1) * weight);
}

TimeAverage average_of(std::vector<double> x, Series durations) {
  const auto n = static_cast<double>(x.size());
  const double block = mean_of(durations);
  const double mean = dot(x, durations) / (n * block);
  if (x.size() == 1 || !std::isfinite(mean)) return {mean, std::nan(""), std::nan(""), Verdict::too_short};
  const auto [least, most] = std::ranges::minmax(x);
  if (most - least <= 1e-14 * std::abs(mean)) return {least, 0, 0, Verdict::settled};

  // In units of the range, so that squares do not overflow, and weighted, so that their plain mean is zero.
  const double range = most - least;
  std::ranges::transform(x, durations, x.begin(), [&](double y, double w) { return (y - mean) / range * w / block; });
  const double variance = long_run_variance(x, 1);
  const double independent = dot(x, x) / variance;
  TimeAverage found{mean, range * std::sqrt(variance / n), n * block / (2 * independent)};
  if (range <= negligible_variation * std::abs(mean)) return found;
  if (independent < least_independent) found.verdict = Verdict::too_short;
  if (n >= least_independent && (has_trend(x) || starts_elsewhere(x))) found.verdict = Verdict::drifting;
  return found;
}

}  // namespace

std::string name_of(Verdict verdict) {
  return std::array{"settled", "too short", "drifting"}.at(static_cast<std::size_t>(verdict));
}

std::vector<TimeAverage> averages_of(const Blocks& blocks) {
  const std::size_t width = blocks.means.size() / blocks.durations.size();
  std::vector<TimeAverage> averages;
  std::vector<double> column(blocks.durations.size());
  for (std::size_t series = 0; series < width; ++series) {
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = blocks.means[i * width + series];
    averages.push_back(average_of(column, blocks.durations));
  }
  return averages;
}

}  // namespace wholestep::workflows
