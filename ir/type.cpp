#include "ir/type.h"

#include <fmt/format.h>

#include <array>
#include <functional>
#include <numeric>

namespace wholestep {

std::string_view to_string(DType dtype) {
  constexpr std::array names{"bool", "int32", "int64", "float32", "float64", "complex64", "complex128"};
  return names.at(static_cast<std::size_t>(dtype));
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::size_t itemsize(DType dtype) {
  return ir::dispatch(dtype, [](auto zero) { return sizeof(zero); });
}

namespace ir {

std::int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
}

bool within_limits(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || extent > max_elements / count) return false;
    count *= std::max<std::int64_t>(extent, 1);
  }
  return shape.size() <= max_rank;
}

Shape with_extent(Shape shape, int axis, std::int64_t extent) {
  shape.at(axis) = extent;
  return shape;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1}, std::multiplies<>());
  return strides;
}

std::string to_string(const Type& type) { return fmt::format("{}{}", to_string(type.dtype), to_string(type.shape)); }

}  // namespace ir
}  // namespace wholestep
