#include "frontends/io/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "frontends/io/failure.h"
#include "frontends/io/npy_header.h"
#include "frontends/io/unicode.h"

namespace wholestep::io {
namespace {

static_assert(std::endian::native == std::endian::little, "an Array's bytes are written as they are, and marked '<'");

constexpr std::size_t character_bytes = 4;
/// More than any header of an array of numbers.
constexpr std::int64_t longest_header = 1 << 14;
/// In characters. A text is read whole, and a small .npz file can unpack to a thousand times its size.
constexpr std::int64_t longest_text = 1 << 26;

/// Fills an array from little-endian elements. It returns false if one of them does not fit the array's type.
using Loader = bool (*)(std::string_view elements, Array& array);

bool load_unchanged(std::string_view elements, Array& array) {
  std::ranges::copy(std::as_bytes(std::span(elements)), array.bytes().begin());
  return true;
}

template <class Stored>
Stored element_at(std::string_view elements, std::size_t index) {
  Stored value{};
  std::memcpy(&value, &elements[index * sizeof(Stored)], sizeof(Stored));
  return value;
}

// NumPy takes any byte but zero for true; a C++ bool must be exactly 0 or 1.
bool load_booleans(std::string_view elements, Array& array) {
  std::ranges::transform(elements, array.values<bool>().begin(), [](char byte) { return byte != 0; });
  return true;
}

template <class Stored, class Wide>
bool load_widened(std::string_view elements, Array& array) {
  const std::span<Wide> values = array.values<Wide>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::in_range<Wide>(element_at<Stored>(elements, i))) return false;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number here, and its sign must carry over.
    values[i] = static_cast<Wide>(element_at<Stored>(elements, i));
  }
  return true;
}

/// IEEE 754 binary16: a sign, 5 bits of exponent with a bias of 15, and 10 bits of fraction.
float half_to_float(std::uint16_t bits) {
  const float sign = (bits & 0x8000) != 0 ? -1 : 1;
  const int exponent = (bits >> 10) & 0x1f;
  const float fraction = static_cast<float>(bits & 0x3ff) / 1024;
  if (exponent == 0x1f) return fraction == 0 ? sign * std::numeric_limits<float>::infinity() : std::nanf("");
  return sign * (exponent == 0 ? std::ldexp(fraction, -14) : std::ldexp(1 + fraction, exponent - 15));
}

bool load_halves(std::string_view elements, Array& array) {
  const std::span<float> values = array.values<float>();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = half_to_float(element_at<std::uint16_t>(elements, i));
  return true;
}

struct NumberType {
  std::string_view code;
  std::size_t bytes;
  DType dtype;
  Loader load;
};

// The first row with a given DType is the one written for it.
constexpr std::array<NumberType, 14> number_types{{
    {"b1", 1, DType::boolean, load_booleans},
    {"i4", 4, DType::int32, load_unchanged},
    {"i8", 8, DType::int64, load_unchanged},
    {"f4", 4, DType::float32, load_unchanged},
    {"f8", 8, DType::float64, load_unchanged},
    {"c8", 8, DType::complex64, load_unchanged},
    {"c16", 16, DType::complex128, load_unchanged},
    {"i1", 1, DType::int32, load_widened<std::int8_t, std::int32_t>},
    {"i2", 2, DType::int32, load_widened<std::int16_t, std::int32_t>},
    {"u1", 1, DType::int32, load_widened<std::uint8_t, std::int32_t>},
    {"u2", 2, DType::int32, load_widened<std::uint16_t, std::int32_t>},
    {"u4", 4, DType::int64, load_widened<std::uint32_t, std::int64_t>},
    {"u8", 8, DType::int64, load_widened<std::uint64_t, std::int64_t>},
    {"f2", 2, DType::float32, load_halves},
}};

/// The type without its mark of byte order: "f8" for "<f8".
std::string_view type_code(const NpyHeader& header) {
  const std::string_view type = header.type;
  return type.substr(type.find_first_of("<>|=") == 0 ? 1 : 0);
}

bool is_big_endian(const NpyHeader& header) { return header.type.starts_with('>'); }

std::string with_bytes_swapped(std::string_view elements, std::size_t word_bytes) {
  std::string swapped(elements);
  for (auto word = swapped.begin(); word != swapped.end(); word += word_bytes) std::reverse(word, word + word_bytes);
  return swapped;
}

/// A header is trusted only as far as the bytes behind it go, so a damaged one cannot cause a huge allocation.
void expect_length(std::size_t length, const Shape& shape, std::size_t element_bytes, std::string_view source) {
  // A double cannot overflow here, and it is exact for any length that a file can have.
  double needed = static_cast<double>(element_bytes);
  for (const std::int64_t extent : shape) needed *= static_cast<double>(extent);
  if (needed == static_cast<double>(length)) return;
  fail_to_read(source, fmt::format("it is {}: the shape {} needs {:.0f} bytes, but {} follow the header",
                                   needed > static_cast<double>(length) ? "cut short" : "too long", to_string(shape),
                                   needed, length));
}

/// Reorders elements that were stored with the first axis varying fastest.
Array from_column_major(const Array& stored) {
  const Shape& shape = stored.shape();
  const std::size_t width = itemsize(stored.dtype());
  Array result(stored.dtype(), shape);
  for (std::int64_t from = 0; from < stored.size(); ++from) {
    std::int64_t rest = from;
    std::int64_t to = 0;
    for (const std::int64_t extent : shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&result.bytes()[to * width], &stored.bytes()[from * width], width);
  }
  return result;
}

const NumberType& number_type(const NpyHeader& header, std::string_view source) {
  const std::string_view code = type_code(header);
  if (code.starts_with('O')) fail_to_read(source, "it holds pickled Python objects; save an array of numbers instead");
  const auto* type = std::ranges::find(number_types, code, &NumberType::code);
  if (type != number_types.end()) return *type;
  fail_to_read(source, fmt::format("its element type '{}' is not supported; save it as float64", header.type));
}

Array allocate(DType dtype, const Shape& shape, std::string_view source) {
  try {
    return {dtype, shape};
  } catch (const InputError& error) {
    fail_to_read(source, error.what());
  }
}

Array decode_numbers(const NpyHeader& header, std::string_view elements, std::string_view source) {
  const NumberType& type = number_type(header, source);
  Array array = allocate(type.dtype, header.shape, source);
  const std::size_t word_bytes = type.code.starts_with('c') ? type.bytes / 2 : type.bytes;
  const bool fits =
      is_big_endian(header) ? type.load(with_bytes_swapped(elements, word_bytes), array) : type.load(elements, array);
  if (!fits) fail_to_read(source, fmt::format("it holds an integer too large for {}", to_string(type.dtype)));
  if (header.fortran_order) return from_column_major(array);
  return array;
}

void expect_one_text(const NpyHeader& header, std::int64_t length, std::string_view source) {
  if (!header.shape.empty()) fail_to_read(source, "it holds an array of strings; only a single string is supported");
  const std::string_view digits = type_code(header).substr(1);
  std::int64_t characters = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), characters);
  expect_length(length, {characters}, character_bytes, source);
  if (characters <= longest_text) return;
  fail_to_read(source, fmt::format("its text has {} characters, and the limit is {}", characters, longest_text));
}

std::string decode_text(const NpyHeader& header, std::string_view elements, std::string_view source) {
  std::optional<std::string> text =
      is_big_endian(header) ? ucs4_to_utf8(with_bytes_swapped(elements, character_bytes)) : ucs4_to_utf8(elements);
  if (!text) fail_to_read(source, "its text is not valid Unicode");
  text->erase(text->find_last_not_of('\0') + 1);  // NumPy pads a string to the width of its type.
  return *std::move(text);
}

/// An array that is made whole when any of it is first wanted.
LazyArray deferred(DType dtype, const Shape& shape, const std::function<Array()>& make) {
  return {dtype, shape,
          [make, made = std::make_shared<std::optional<LazyArray>>()](std::int64_t first, std::int64_t count) {
            if (!*made) made->emplace(make());
            return (*made)->rows(first, count);
          }};
}

}  // namespace

std::string encode_npy_start(DType dtype, const Shape& shape) {
  const NumberType& type = *std::ranges::find(number_types, dtype, &NumberType::dtype);
  const char byte_order = type.bytes == 1 ? '|' : '<';
  return encode_npy_header({.type = byte_order + std::string(type.code), .shape = shape});
}

std::string encode_npy(const Array& array) {
  std::string bytes = encode_npy_start(array.dtype(), array.shape());
  bytes.append(reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size());
  return bytes;
}

std::string encode_npy(std::string_view text) {
  std::optional<std::string> characters = utf8_to_ucs4(text);
  if (!characters) throw InputError("a text for a NumPy file is not valid UTF-8");
  if (characters->empty()) characters->resize(character_bytes);  // As NumPy does, which avoids types of no width.
  return encode_npy_header({.type = fmt::format("<U{}", characters->size() / character_bytes)}) + *characters;
}

LazyNpyValue open_npy(const ByteSource& bytes, const std::string& source) {
  const std::string start = bytes.read(0, std::min(bytes.size, longest_header));
  std::string_view rest = start;
  const NpyHeader header = take_npy_header(rest, source);
  const std::int64_t offset = std::ssize(start) - std::ssize(rest);
  const std::int64_t length = bytes.size - offset;
  if (type_code(header).starts_with('U')) {
    expect_one_text(header, length, source);
    return decode_text(header, bytes.read(offset, length), source);
  }

  const NumberType& type = number_type(header, source);
  expect_length(length, header.shape, type.bytes, source);
  const auto whole = [=] { return decode_numbers(header, bytes.read(offset, length), source); };
  if (header.shape.empty() || length == 0) return whole();
  if (header.fortran_order) return deferred(type.dtype, header.shape, whole);
  const std::int64_t row_bytes = length / header.shape.front();
  return LazyArray(type.dtype, header.shape, [=](std::int64_t first, std::int64_t count) {
    return decode_numbers({.type = header.type, .shape = shape_of_rows(header.shape, count)},
                          bytes.read(offset + first * row_bytes, count * row_bytes), source);
  });
}

}  // namespace wholestep::io
