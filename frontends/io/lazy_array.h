#pragma once

#include <cstdint>
#include <functional>

#include <wholestep/array.h>

namespace wholestep::io {

/// An array that need not fit in memory, since it is made a few rows at a time. A row is one index of the first axis,
/// and a scalar counts as one row.
class LazyArray {
 public:
  /// So many rows from the first, as an array of the same rank.
  using Rows = std::function<Array(std::int64_t first, std::int64_t count)>;
  using Visitor = std::function<void(std::int64_t first_row, const Array& slab)>;

  LazyArray(DType dtype, Shape shape, Rows rows) : dtype_(dtype), shape_(std::move(shape)), rows_(std::move(rows)) {}
  LazyArray(Array whole = {});

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t row_count() const { return shape_.empty() ? 1 : shape_.front(); }

  [[nodiscard]] Array rows(std::int64_t first, std::int64_t count) const { return rows_(first, count); }
  [[nodiscard]] Array whole() const { return rows(0, row_count()); }
  [[nodiscard]] LazyArray astype(DType dtype) const;

  /// As many rows as stay in the processor's cache, but at least one, and none from `end` on.
  [[nodiscard]] Array slab(std::int64_t first, std::int64_t end) const;
  /// In order, and each row once.
  void for_each_slab(std::int64_t first, std::int64_t end, const Visitor& visit) const;
  void for_each_slab(const Visitor& visit) const { for_each_slab(0, row_count(), visit); }

 private:
  DType dtype_;
  Shape shape_;
  Rows rows_;
};

[[nodiscard]] std::int64_t row_count(const Array& array);
/// That of so many rows of an array of this shape.
[[nodiscard]] Shape shape_of_rows(Shape shape, std::int64_t count);

}  // namespace wholestep::io
