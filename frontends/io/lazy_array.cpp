#include "frontends/io/lazy_array.h"

#include <algorithm>
#include <memory>

namespace wholestep::io {
namespace {

constexpr double slab_bytes = 1 << 19;

Array rows_of(const Array& array, std::int64_t first, std::int64_t count) {
  Array rows(array.dtype(), shape_of_rows(array.shape(), count));
  const std::size_t size = rows.bytes().size();
  if (size > 0) std::ranges::copy(array.bytes().subspan(first * (size / count), size), rows.bytes().begin());
  return rows;
}

}  // namespace

std::int64_t row_count(const Array& array) { return array.shape().empty() ? 1 : array.shape().front(); }

Shape shape_of_rows(Shape shape, std::int64_t count) {
  if (!shape.empty()) shape.front() = count;
  return shape;
}

LazyArray::LazyArray(Array whole) : dtype_(whole.dtype()), shape_(whole.shape()) {
  rows_ = [held = std::make_shared<const Array>(std::move(whole))](std::int64_t first, std::int64_t count) {
    return rows_of(*held, first, count);
  };
}

LazyArray LazyArray::astype(DType dtype) const {
  if (dtype == dtype_) return *this;
  return {dtype, shape_,
          [rows = rows_, dtype](std::int64_t first, std::int64_t count) { return rows(first, count).astype(dtype); }};
}

Array LazyArray::slab(std::int64_t first, std::int64_t end) const {
  double row_bytes = itemsize(dtype_);
  for (const std::int64_t extent : shape_of_rows(shape_, 1)) row_bytes *= extent;
  return rows(first, static_cast<std::int64_t>(std::min<double>(end - first, std::max(slab_bytes / row_bytes, 1.0))));
}

void LazyArray::for_each_slab(std::int64_t first, std::int64_t end, const Visitor& visit) const {
  while (first < end) {
    const Array next = slab(first, end);
    visit(first, next);
    first += io::row_count(next);
  }
}

}  // namespace wholestep::io
