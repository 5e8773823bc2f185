#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <string>

#include <wholestep/array.h>

namespace wholestep::ir {

/// Index arithmetic stays far from overflow within these limits.
inline constexpr int max_rank = 16;
inline constexpr std::int64_t max_elements = std::int64_t{1} << 48;

[[nodiscard]] constexpr bool is_integer(DType t) { return t == DType::int32 || t == DType::int64; }
[[nodiscard]] constexpr bool is_float(DType t) { return t == DType::float32 || t == DType::float64; }
[[nodiscard]] constexpr bool is_complex(DType t) { return t == DType::complex64 || t == DType::complex128; }
/// Whether values can change smoothly, and so have derivatives.
[[nodiscard]] constexpr bool is_inexact(DType t) { return is_float(t) || is_complex(t); }

/// The type of one part of a complex number; any other type maps to itself.
[[nodiscard]] constexpr DType real_dtype(DType t) {
  if (!is_complex(t)) return t;
  return t == DType::complex64 ? DType::float32 : DType::float64;
}

[[nodiscard]] constexpr DType complex_dtype(DType t) {
  return real_dtype(t) == DType::float32 ? DType::complex64 : DType::complex128;
}

[[nodiscard]] constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
[[nodiscard]] constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }
/// In [0, b) for positive b, whatever the sign of a.
[[nodiscard]] constexpr std::int64_t floor_mod(std::int64_t a, std::int64_t b) { return (a % b + b) % b; }

[[nodiscard]] std::int64_t element_count(const Shape& shape);
/// Whether the extents are not negative, and the rank and element count are within the limits above.
[[nodiscard]] bool within_limits(const Shape& shape);
[[nodiscard]] Shape with_extent(Shape shape, int axis, std::int64_t extent);
/// Row-major strides, in elements.
[[nodiscard]] Shape strides_of(const Shape& shape);

struct Type {
  DType dtype = DType::float64;
  Shape shape;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] std::int64_t size() const { return element_count(shape); }
  [[nodiscard]] std::int64_t bytes() const { return size() * static_cast<std::int64_t>(itemsize(dtype)); }
  friend bool operator==(const Type&, const Type&) = default;
};

[[nodiscard]] inline Type type_of(const Array& array) { return {array.dtype(), array.shape()}; }

/// Such as "float64[64, 22]".
[[nodiscard]] std::string to_string(const Type& type);
using wholestep::to_string;

/// Calls `body` with a zero of the C++ type that `dtype` names.
template <class Body>
decltype(auto) dispatch(DType dtype, const Body& body) {
  switch (dtype) {
    case DType::boolean: return body(bool{});
    case DType::int32: return body(std::int32_t{});
    case DType::int64: return body(std::int64_t{});
    case DType::float32: return body(float{});
    case DType::float64: return body(double{});
    case DType::complex64: return body(std::complex<float>{});
    case DType::complex128: break;
  }
  return body(std::complex<double>{});
}

}  // namespace wholestep::ir
