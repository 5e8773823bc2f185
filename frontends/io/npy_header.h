#pragma once

#include <string>
#include <string_view>

#include <wholestep/array.h>

namespace wholestep::io {

/// What precedes the elements of a .npy file, as laid down in `numpy.lib.format`.
struct NpyHeader {
  /// Byte order, kind and width, such as "<f8".
  std::string type;
  bool fortran_order = false;
  Shape shape;
};

/// In version 1.0, padded so that the elements start at a multiple of 64 bytes.
[[nodiscard]] std::string encode_npy_header(const NpyHeader& header);

/// Removes the header from the front of `bytes`, which leaves the elements. Faults are InputErrors that name `source`.
[[nodiscard]] NpyHeader take_npy_header(std::string_view& bytes, std::string_view source);

}  // namespace wholestep::io
