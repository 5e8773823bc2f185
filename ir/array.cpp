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

}  // namespace

Array::Array(DType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {
  if (!ir::within_limits(shape_)) {
    throw InputError(fmt::format("no array can have the shape {}: the limits are {} axes and 2^48 elements",
                                 to_string(shape_), ir::max_rank));
  }
  bytes_.resize(ir::element_count(shape_) * itemsize(dtype_));
}

Array Array::astype(DType dtype) const {
  Array result(dtype, shape_);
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
