#include "bench/gpu_bundle/measure.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace wholestep::gpu_bundle {
namespace {

using Complex = std::complex<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Long enough for a card to reach its working clock rate.
constexpr double timed_seconds = 0.25;

double relative_error(const Array& actual, const Array& expected) {
  const Array left = actual.astype(DType::complex128);
  const Array right = expected.astype(DType::complex128);
  double largest_difference = 0;
  double scale = std::numeric_limits<double>::min();
  for (std::int64_t i = 0; i < right.size(); ++i) {
    const double difference = std::abs(left.values<Complex>()[i] - right.values<Complex>()[i]);
    if (!std::isfinite(difference)) return infinity;
    largest_difference = std::max(largest_difference, difference);
    scale = std::max(scale, std::abs(right.values<Complex>()[i]));
  }
  return largest_difference / scale;
}

double seconds_of_one(const Call& program, const Arrays& arguments) {
  const auto start = std::chrono::steady_clock::now();
  program(arguments);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

double worst_error(const Arrays& actual, const Arrays& expected) {
  double error = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) error = std::max(error, relative_error(actual[i], expected[i]));
  return error;
}

// The median of as many calls as fit in the time.
double call_seconds(const Call& program, const Arrays& arguments) {
  std::vector<double> times;
  double total = 0;
  while (total < timed_seconds) total += times.emplace_back(seconds_of_one(program, arguments));
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// A call of no steps has all the copies and transforms of a long one, so the difference is the steps alone.
double step_seconds(const Call& program, Arrays arguments, std::int64_t most_steps) {
  const auto seconds_for = [&](std::int64_t steps) {
    arguments.back() = Array::scalar(steps);
    return seconds_of_one(program, arguments);
  };
  const double overhead = std::min({seconds_for(0), seconds_for(0), seconds_for(0)});
  for (std::int64_t steps = 1;; steps = std::min(4 * steps, most_steps)) {
    const double seconds = seconds_for(steps) - overhead;
    if (seconds > timed_seconds || steps == most_steps) return seconds / steps;
  }
}

}  // namespace wholestep::gpu_bundle
