#include "tests/support/numbers.h"

#include <cmath>
#include <random>

namespace wholestep::testing {

Array random_array(DType dtype, const Shape& shape, std::uint64_t seed) {
  std::mt19937_64 bits(seed);
  const auto next = [&] { return std::ldexp(static_cast<double>(bits() >> 11), -52) - 1; };
  Array array(DType::complex128, shape);
  for (std::complex<double>& z : array.values<std::complex<double>>()) z = {next(), next()};
  return array.astype(dtype);
}

Array vector_of(const std::vector<double>& values) { return {{std::ssize(values)}, values}; }

std::vector<double> elements(const Tensor& tensor) {
  const Array converted = tensor.array().astype(DType::float64);
  return {converted.values<double>().begin(), converted.values<double>().end()};
}

double relative_error(const Tensor& actual, const Tensor& expected, double floor) {
  if (actual.shape() != expected.shape()) return HUGE_VAL;
  const Array a = actual.array().astype(DType::complex128);
  const Array b = expected.array().astype(DType::complex128);
  double difference = 0;
  for (std::int64_t i = 0; i < a.size(); ++i) {
    const std::complex<double> wanted = b.values<std::complex<double>>()[i];
    const double gap = std::abs(a.values<std::complex<double>>()[i] - wanted);
    if (!std::isfinite(gap)) return HUGE_VAL;
    difference = std::max(difference, gap);
    floor = std::max(floor, std::abs(wanted));
  }
  return difference / floor;
}

std::string error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + part.size())) ++count;
  return count;
}

}  // namespace wholestep::testing
