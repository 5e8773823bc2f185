#pragma once

#include <wholestep/wholestep.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace wholestep::testing {

/// Uniform in [-1, 1), in both parts if complex. The same on every platform.
[[nodiscard]] Array random_array(DType dtype, const Shape& shape, std::uint64_t seed);

/// A float64 array of one axis.
[[nodiscard]] Array vector_of(const std::vector<double>& values);
/// The elements in row-major order, as float64.
[[nodiscard]] std::vector<double> elements(const Tensor& tensor);

/// max |actual - expected| / max(|expected|, floor). Infinite if the shapes differ or an element is not finite.
[[nodiscard]] double relative_error(const Tensor& actual, const Tensor& expected, double floor = 1e-300);

/// The message of the error that `action` throws, or "no error".
[[nodiscard]] std::string error_from(const std::function<void()>& action);

[[nodiscard]] int occurrences(std::string_view text, std::string_view part);
[[nodiscard]] inline bool mentions(std::string_view text, std::string_view part) { return occurrences(text, part) > 0; }

}  // namespace wholestep::testing
