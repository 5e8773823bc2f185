#pragma once

#include <cstring>

#include "ir/rules.h"

// Element access for the reference semantics.

namespace wholestep::ir {

using Coordinates = std::vector<std::int64_t>;

/// Calls `visit` with the coordinates and the row-major offset of each element, in order.
template <class Visit>
void for_each_element(const Shape& shape, const Visit& visit) {
  Coordinates at(shape.size());
  const std::int64_t count = element_count(shape);
  for (std::int64_t offset = 0; offset < count; ++offset) {
    visit(static_cast<const Coordinates&>(at), offset);
    for (std::size_t axis = at.size(); axis-- > 0; at[axis] = 0) {
      if (++at[axis] < shape[axis]) break;
    }
  }
}

/// The row-major offset of `at`, under broadcasting: extra leading coordinates and axes of extent 1 are ignored.
[[nodiscard]] inline std::int64_t offset_of(const Shape& shape, const Coordinates& at) {
  const std::size_t skipped = at.size() - shape.size();
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) offset = offset * shape[axis] + at[skipped + axis];
  }
  return offset;
}

inline void copy_element(const Array& from, std::int64_t from_offset, Array& to, std::int64_t to_offset) {
  const std::size_t size = itemsize(to.dtype());
  std::memcpy(&to.bytes()[to_offset * size], &from.bytes()[from_offset * size], size);
}

[[nodiscard]] inline Array broadcast_elements(const Array& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  Array result(x.dtype(), shape);
  for_each_element(shape, [&](const Coordinates& at, std::int64_t offset) {
    copy_element(x, offset_of(x.shape(), at), result, offset);
  });
  return result;
}

/// Where a window of `length` entries starts, once it has been moved inside an axis of `extent` entries.
[[nodiscard]] inline std::int64_t clamped_start(const Array& start, std::int64_t length, std::int64_t extent) {
  return std::clamp<std::int64_t>(start.item<std::int64_t>(), 0, extent - length);
}

/// A list of one array, without the copy that braces would make.
[[nodiscard]] inline std::vector<Array> only(Array array) {
  std::vector<Array> list;
  list.push_back(std::move(array));
  return list;
}

}  // namespace wholestep::ir
