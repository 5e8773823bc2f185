#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "frontends/io/file.h"
#include "frontends/io/lazy_array.h"

namespace wholestep::io {

/// What a .npy file can hold here: an array of numbers, or one text in UTF-8, which NumPy sees as a 0-d string array.
using LazyNpyValue = std::variant<LazyArray, std::string>;

inline constexpr std::string_view npy_magic = "\x93NUMPY";
/// What follows the name of an entry in a .npz file.
inline constexpr std::string_view npy_suffix = ".npy";

/// What precedes the elements.
[[nodiscard]] std::string encode_npy_start(DType dtype, const Shape& shape);
[[nodiscard]] std::string encode_npy(const Array& array);
/// Throws InputError if the text is not UTF-8.
[[nodiscard]] std::string encode_npy(std::string_view text);

/// Reads format versions 1 to 3, in either byte order and either memory order. Integers that an Array cannot hold are
/// widened, as is float16. Everything else is an InputError that quotes `source`, the name of these bytes.
/// Elements are read only as they are wanted, but those in column-major order are then read all at once.
[[nodiscard]] LazyNpyValue open_npy(const ByteSource& bytes, const std::string& source);

}  // namespace wholestep::io
