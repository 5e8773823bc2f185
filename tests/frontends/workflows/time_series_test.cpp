#include "frontends/workflows/run/time_series.h"

#include <doctest/doctest.h>
#include <wholestep/random.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace wholestep::testing {
namespace {

using workflows::TimeAverage;
using workflows::Verdict;

constexpr int series_length = 512;
constexpr int series_count = 400;

/// Of autoregressive series of unit variance, whose correlation at lag k is memory^k, plus a function of t in [0, 1).
std::vector<TimeAverage> autoregressive(double memory, const std::function<double(double)>& added = {}) {
  RandomStream stream(1, "series");
  workflows::Blocks blocks{std::vector<double>(series_length, 0.5), {}};
  std::vector<double> now(series_count);
  for (int i = 0; i < series_length; ++i) {
    for (double& x : now) {
      x = i == 0 ? stream.normal() : memory * x + std::sqrt(1 - memory * memory) * stream.normal();
      blocks.means.push_back(x + (added ? added(1.0 * i / series_length) : 0));
    }
  }
  return averages_of(blocks);
}

double share_with(Verdict verdict, const std::vector<TimeAverage>& averages) {
  return 1.0 * std::ranges::count(averages, verdict, &TimeAverage::verdict) / series_count;
}

TEST_CASE("the error of a correlated mean is that of the closed form") {
  for (const double memory : {0.0, 0.6, 0.85}) {
    CAPTURE(memory);
    const std::vector<TimeAverage> averages = autoregressive(memory);
    double variance = 0;
    double time = 0;
    for (const TimeAverage& each : averages) {
      variance += each.error * each.error / series_count;
      time += each.correlation_time / series_count;
    }
    const double inflation = (1 + memory) / (1 - memory);
    CHECK(std::abs(std::sqrt(variance * series_length / inflation) - 1) < 0.12);
    CHECK(std::abs(time / (0.5 * inflation / 2) - 1) < 0.25);
    CHECK(share_with(Verdict::settled, averages) > 0.9);
  }
}

TEST_CASE("a trend, a transient and a window of few correlation times are not called settled") {
  CHECK(share_with(Verdict::drifting, autoregressive(0.6, [](double t) { return 2 * t; })) > 0.9);
  CHECK(share_with(Verdict::drifting, autoregressive(0.6, [](double t) { return -5 * std::exp(-20 * t); })) > 0.9);
  CHECK(share_with(Verdict::settled, autoregressive(0.99)) < 0.2);
  CHECK(workflows::averages_of({{1, 1, 1}, {1, 2, 1}}).front().verdict == Verdict::too_short);
  CHECK(workflows::averages_of({{1, 1, 1}, {3, 3, 3}}).front().verdict == Verdict::settled);
  CHECK(workflows::averages_of({{1, 3}, {4, 8}}).front().mean == 7);
}

}  // namespace
}  // namespace wholestep::testing
