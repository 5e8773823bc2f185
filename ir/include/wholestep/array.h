#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <wholestep/error.h>

namespace wholestep {

enum class DType : std::uint8_t { boolean, int32, int64, float32, float64, complex64, complex128 };

/// The extent of each axis; empty for a scalar.
using Shape = std::vector<std::int64_t>;

/// NumPy's name for the type.
[[nodiscard]] std::string_view to_string(DType dtype);
/// Such as "[64, 22]".
[[nodiscard]] std::string to_string(const Shape& shape);
[[nodiscard]] std::size_t itemsize(DType dtype);

/// The C++ types that an Array can hold.
template <class T>
concept Element = std::is_same_v<T, bool> || std::is_same_v<T, std::int32_t> || std::is_same_v<T, std::int64_t> ||
                  std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, std::complex<float>> ||
                  std::is_same_v<T, std::complex<double>>;

template <Element T>
inline constexpr DType dtype_of = std::is_same_v<T, bool>                  ? DType::boolean
                                  : std::is_same_v<T, std::int32_t>        ? DType::int32
                                  : std::is_same_v<T, std::int64_t>        ? DType::int64
                                  : std::is_same_v<T, float>               ? DType::float32
                                  : std::is_same_v<T, double>              ? DType::float64
                                  : std::is_same_v<T, std::complex<float>> ? DType::complex64
                                                                           : DType::complex128;

namespace detail {

/// Places a large array so that compiled code reads it at full speed.
[[nodiscard]] void* allocate_elements(std::size_t bytes);

/// Frees such elements, or lets go of those that were borrowed.
struct ReleaseElements {
  std::size_t bytes = 0;
  std::shared_ptr<void> lender;
  void operator()(std::byte* elements) const noexcept;
};

}  // namespace detail

/// A dense row-major array in host memory. A copy is a deep copy.
class Array {
 public:
  /// A float64 scalar zero.
  Array() : Array(DType::float64, {}) {}
  /// Filled with zeros.
  Array(DType dtype, Shape shape);
  Array(const Array& other);
  Array(Array&&) noexcept = default;
  Array& operator=(const Array& other) { return *this = Array(other); }
  Array& operator=(Array&&) noexcept = default;
  ~Array() = default;

  /// For one whose every element is about to be written.
  [[nodiscard]] static Array unfilled(DType dtype, Shape shape);
  /// Over another's memory, which `elements` keeps alive. It is not copied, so a change to it shows in the array, and
  /// in a tensor that is made of that. A function that captures such a tensor keeps a copy.
  [[nodiscard]] static Array borrow(DType dtype, Shape shape, std::shared_ptr<void> elements);
  [[nodiscard]] bool is_borrowed() const { return elements_.get_deleter().lender != nullptr; }

  template <Element T>
  Array(Shape shape, const std::vector<T>& elements) : Array(dtype_of<T>, std::move(shape)) {
    expect_size(elements.size());
    std::copy(elements.begin(), elements.end(), values<T>().begin());
  }

  template <Element T>
  [[nodiscard]] static Array scalar(T value) {
    return Array(Shape{}, std::vector<T>{value});
  }

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(bytes().size() / itemsize(dtype_)); }

  [[nodiscard]] std::span<std::byte> bytes() { return {elements_.get(), byte_count()}; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {elements_.get(), byte_count()}; }

  /// The elements in row-major order. T must be the array's own type; `astype` converts.
  template <Element T>
  [[nodiscard]] std::span<T> values() {
    expect_dtype(dtype_of<T>);
    return {reinterpret_cast<T*>(elements_.get()), byte_count() / sizeof(T)};
  }
  template <Element T>
  [[nodiscard]] std::span<const T> values() const {
    expect_dtype(dtype_of<T>);
    return {reinterpret_cast<const T*>(elements_.get()), byte_count() / sizeof(T)};
  }

  /// The only element, converted to T.
  template <Element T = double>
  [[nodiscard]] T item() const {
    expect_size(1);
    const Array converted = astype(dtype_of<T>);
    return converted.values<T>()[0];
  }

  /// Complex to real keeps the real part. Real to integer rounds towards zero, saturates, and takes NaN to 0.
  [[nodiscard]] Array astype(DType dtype) const;

  /// True for the same type, shape and bits.
  friend bool operator==(const Array& a, const Array& b);

 private:
  using Elements = std::unique_ptr<std::byte, detail::ReleaseElements>;

  Array(DType dtype, Shape shape, Elements elements)
      : dtype_(dtype), shape_(std::move(shape)), elements_(std::move(elements)) {}
  [[nodiscard]] std::size_t byte_count() const { return elements_ ? elements_.get_deleter().bytes : 0; }
  void expect_dtype(DType dtype) const;
  void expect_size(std::size_t count) const;

  DType dtype_;
  Shape shape_;
  Elements elements_;
};

}  // namespace wholestep
