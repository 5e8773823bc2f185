#include <fmt/core.h>
#include <wholestep/array.h>

#include "ir/type.h"

namespace wholestep {
namespace {

template <Element To, Element From>
To convert(From value) {
  if constexpr (dtype_of<To> == DType::boolean) {
    return value != From{};
  } else if constexpr (ir::is_complex(dtype_of<From>) && !ir::is_complex(dtype_of<To>)) {
    return convert<To>(value.real());
  } else if constexpr (ir::is_float(dtype_of<From>) && ir::is_integer(dtype_of<To>)) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return value <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

std::size_t bytes_for(DType dtype, const Shape& shape) {
  if (ir::within_limits(shape)) return ir::element_count(shape) * itemsize(dtype);
  throw InputError(fmt::format("no array can have the shape {}: the limits are {} axes and 2^48 elements",
                               to_string(shape), ir::max_rank));
}

}  // namespace

Array::Array(DType dtype, Shape shape) : Array(unfilled(dtype, std::move(shape))) {
  std::ranges::fill(bytes(), std::byte{});
}

Array::Array(const Array& other) : Array(unfilled(other.dtype_, other.shape_)) {
  std::copy_n(other.bytes().data(), other.bytes().size(), elements_.get());
}

Array Array::unfilled(DType dtype, Shape shape) {
  const std::size_t bytes = bytes_for(dtype, shape);
  return {dtype, std::move(shape), Elements(static_cast<std::byte*>(detail::allocate_elements(bytes)), {bytes})};
}

Array Array::borrow(DType dtype, Shape shape, std::shared_ptr<void> elements) {
  const std::size_t bytes = bytes_for(dtype, shape);
  if (bytes == 0) return {dtype, std::move(shape)};
  auto* const start = static_cast<std::byte*>(elements.get());
  if (start == nullptr || reinterpret_cast<std::uintptr_t>(start) % itemsize(ir::real_dtype(dtype)) != 0)
    throw InputError(fmt::format("borrowed memory must be aligned for {}", to_string(dtype)));
  return {dtype, std::move(shape), Elements(start, {bytes, std::move(elements)})};
}

bool operator==(const Array& a, const Array& b) {
  const auto text = [](const Array& x) {
    return std::string_view(reinterpret_cast<const char*>(x.bytes().data()), x.bytes().size());
  };
  return a.dtype_ == b.dtype_ && a.shape_ == b.shape_ && text(a) == text(b);
}

Array Array::astype(DType dtype) const {
  Array result = unfilled(dtype, shape_);
  ir::dispatch(dtype_, [&]<class From>(From) {
    ir::dispatch(dtype, [&]<class To>(To) {
      const std::span<const From> source = values<From>();
      std::transform(source.begin(), source.end(), result.values<To>().begin(), convert<To, From>);
    });
  });
  return result;
}

void Array::expect_dtype(DType dtype) const {
  if (dtype == dtype_) return;
  throw Error(fmt::format("the array holds {}, not {}; astype converts it", to_string(dtype_), to_string(dtype)));
}

void Array::expect_size(std::size_t count) const {
  if (count == size()) return;
  throw Error(fmt::format("an array of shape {} has {} elements, not {}", to_string(shape_), size(), count));
}

}  // namespace wholestep
