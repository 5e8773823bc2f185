#include "bench/gpu_bundle/measure.h"

#include <chrono>
#include <cmath>
#include <fstream>
#include <limits>

namespace wholestep::gpu_bundle {
namespace {

using Arrays = std::vector<Array>;
using Complex = std::complex<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Long enough for a card to reach its working clock rate.
constexpr double timed_seconds = 0.25;

Arrays read_arrays(std::istream& stream, const std::vector<ExportedProgram::Value>& values) {
  Arrays arrays;
  for (const ExportedProgram::Value& value : values) {
    const std::span bytes = arrays.emplace_back(value.dtype, value.shape).bytes();
    if (!stream.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
      throw InputError("its data are missing or cut short");
  }
  return arrays;
}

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

/// The median of as many calls as fit in the time.
double call_seconds(const ExportedProgram& program, const Arrays& arguments) {
  std::vector<double> times;
  double total = 0;
  while (total < timed_seconds) {
    const auto start = std::chrono::steady_clock::now();
    (void)program(arguments);
    total += times.emplace_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// A call of no steps has all the copies and transforms of a long one, so the difference is the steps alone.
std::optional<double> step_seconds(const ExportedProgram& program, Arrays arguments) {
  const auto found = std::ranges::find(program.arguments(), "steps", &ExportedProgram::Value::name);
  if (found == program.arguments().end()) return std::nullopt;
  const auto seconds_for = [&](std::int64_t steps) {
    arguments[found - program.arguments().begin()] = Array::scalar(steps);
    return call_seconds(program, arguments);
  };
  const double overhead = seconds_for(0);
  for (std::int64_t steps = 10;; steps *= 10) {
    if (const double seconds = seconds_for(steps) - overhead; seconds > timed_seconds) return seconds / steps;
  }
}

}  // namespace

Measurement measure(const ExportedProgram& program, const std::filesystem::path& data) {
  std::ifstream stream(data, std::ios::binary);
  const Arrays arguments = read_arrays(stream, program.arguments());
  const Arrays expected = read_arrays(stream, program.results());
  const Arrays actual = program(arguments);
  double error = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) error = std::max(error, relative_error(actual[i], expected[i]));
  return {error, call_seconds(program, arguments), step_seconds(program, arguments)};
}

}  // namespace wholestep::gpu_bundle
