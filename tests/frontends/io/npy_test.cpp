#include "frontends/io/npy.h"

#include <limits>

#include <fmt/core.h>

#include "tests/frontends/io/support.h"

namespace wholestep::io {
namespace {

using namespace std::string_literals;

std::string file_with(const std::string& dictionary, const std::string& elements, char version = 1) {
  const std::string length = static_cast<char>(dictionary.size()) + std::string(version == 1 ? 1 : 3, '\0');
  return "\x93NUMPY"s + version + '\0' + length + dictionary + elements;
}

std::string file_of(std::string_view type, std::string_view shape, const std::string& elements) {
  return file_with(fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", type, shape), elements);
}

/// The file has `unread` more bytes, which nothing may ask for.
LazyNpyValue open_bytes(const std::string& bytes, std::int64_t unread = 0) {
  const auto read = [bytes](std::int64_t offset, std::int64_t count) {
    REQUIRE(offset + count <= std::ssize(bytes));
    return bytes.substr(offset, count);
  };
  return open_npy({std::ssize(bytes) + unread, read}, "sample.npy");
}

Array numbers(const std::string& bytes) { return std::get<LazyArray>(open_bytes(bytes)).whole(); }
std::string text(const std::string& bytes) { return std::get<std::string>(open_bytes(bytes)); }

template <Element T>
Array row(const std::vector<T>& values) {
  return Array(Shape{std::ssize(values)}, values);
}

TEST_CASE("npy: an array is encoded as NumPy saves it") {
  const std::string dictionary = "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }";
  CHECK(encode_npy(row<float>({1, -2})) ==
        "\x93NUMPY\1\0\x76\0"s + dictionary + std::string(60, ' ') + "\n\0\0\x80\x3f\0\0\0\xc0"s);
}

TEST_CASE("npy: every type and rank survives a round trip") {
  using enum DType;
  for (const DType dtype : {boolean, int32, int64, float32, float64, complex64, complex128}) {
    for (const Array& array :
         {Array({3, 1, 2}, std::vector{0.0, 1.5, -2.0, 3.0, 4.0, 1e9}), Array::scalar(7.0), Array(float64, {4, 0})}) {
      CHECK(numbers(encode_npy(array.astype(dtype))) == array.astype(dtype));
    }
  }
}

TEST_CASE("npy: headers of all versions and styles are read") {
  for (const char version : {1, 2, 3}) {
    const std::string dictionary = R"({"shape":(1L,),"fortran_order":False,"descr":"<i4"})";
    CHECK(numbers(file_with(dictionary, "\5\0\0\0"s, version)) == row<std::int32_t>({5}));
  }
}

TEST_CASE("npy: narrow and unsigned numbers are widened") {
  CHECK(numbers(file_of("'|i1'", "(2,)", "\xff\2")) == row<std::int32_t>({-1, 2}));
  CHECK(numbers(file_of("'|u1'", "(1,)", "\xff")) == row<std::int32_t>({255}));
  CHECK(numbers(file_of("'<i2'", "(1,)", "\xfe\xff")) == row<std::int32_t>({-2}));
  CHECK(numbers(file_of("'<u2'", "(1,)", "\xfe\xff")) == row<std::int32_t>({65534}));
  CHECK(numbers(file_of("'<u4'", "(1,)", "\xff\xff\xff\xff")) == row<std::int64_t>({4294967295}));
  CHECK(numbers(file_of("'<u8'", "(1,)", "\3\0\0\0\0\0\0\0"s)) == row<std::int64_t>({3}));
  CHECK(numbers(file_of("'|b1'", "(2,)", "\0\7"s)) == row<bool>({false, true}));
  CHECK(numbers(file_of("'<f2'", "(3,)", "\0\xbe\1\0\0\x7c"s)) ==
        row<float>({-1.5, 0x1p-24, std::numeric_limits<float>::infinity()}));
}

TEST_CASE("npy: big-endian elements are swapped, a complex number part by part") {
  CHECK(numbers(file_of("'>i2'", "(1,)", "\1\2")) == row<std::int32_t>({258}));
  CHECK(numbers(file_of("'>f8'", "()", "\x3f\xf8\0\0\0\0\0\0"s)) == Array::scalar(1.5));
  CHECK(numbers(file_of("'>c8'", "()", "\x3f\x80\0\0\xc0\0\0\0"s)) == Array::scalar(std::complex<float>(1, -2)));
}

TEST_CASE("npy: Fortran order becomes row-major") {
  const std::string dictionary = "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3, 2)}";
  const std::string elements{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  CHECK(numbers(file_with(dictionary, elements)) ==
        Array({2, 3, 2}, std::vector<std::int32_t>{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}));
}

TEST_CASE("npy: a text is a 0-d array of code points") {
  const std::string bytes = encode_npy("aν😀");
  CHECK(bytes.find("{'descr': '<U3', 'fortran_order': False, 'shape': (), }") == 10);
  CHECK(bytes.substr(128) == "a\0\0\0\xbd\3\0\0\0\xf6\1\0"s);
  CHECK(text(bytes) == "aν😀");
  CHECK(text(encode_npy("")).empty());
  CHECK(text(file_of("'>U2'", "()", "\0\0\3\xbd\0\0\0\0"s)) == "ν");
  CHECK_FAILS(encode_npy("\xff"), InputError, "not valid UTF-8");
  CHECK_FAILS(text(file_of("'<U1'", "()", "\0\xd8\0\0"s)), InputError, "not valid Unicode");
}

TEST_CASE("npy: foreign types are refused by name") {
  CHECK_FAILS(numbers(file_of("'|O'", "(1,)", "pickle")), InputError, "sample.npy: it holds pickled Python objects");
  CHECK_FAILS(numbers(file_of("[('a', '<f8')]", "(1,)", "")), InputError, "structured array");
  CHECK_FAILS(numbers(file_of("'<M8[s]'", "(0,)", "")), InputError, "element type '<M8[s]' is not supported");
  CHECK_FAILS(numbers(file_of("'<U1'", "(2,)", "")), InputError, "array of strings");
  CHECK_FAILS(numbers(file_of("'<u8'", "()", std::string(8, '\xff'))), InputError, "too large for int64");
}

TEST_CASE("npy: sizes that the bytes do not bear out are refused") {
  CHECK_FAILS(numbers(file_of("'<f8'", "(3,)", "short")), InputError,
              "cut short: the shape [3] needs 24 bytes, but 5 follow");
  CHECK_FAILS(numbers(file_of("'|u1'", "(3,)", "longer")), InputError, "too long");
  CHECK_FAILS(numbers(file_of("'<f8'", "(1000000, 1000000)", "")), InputError, "cut short");
  CHECK_FAILS(numbers(file_of("'<f8'", "(4294967296, 4294967296)", "")), InputError, "cut short");
  CHECK_FAILS(numbers(file_of("'<U999999999999'", "()", "")), InputError, "cut short");
  CHECK_FAILS(numbers("\x93NUMPY\2\0\xff\xff\xff\xff{"s), InputError, "cut short inside its header");
  const std::string whole = encode_npy(row<double>({1, 2}));
  for (std::size_t length = 0; length < whole.size(); ++length) {
    CHECK_FAILS(numbers(whole.substr(0, length)), InputError, "cannot read sample.npy");
  }
}

TEST_CASE("npy: a damaged header says what was expected") {
  CHECK_FAILS(numbers("plain text"), InputError, "not in NumPy's .npy format");
  CHECK_FAILS(numbers(file_with("{}", "", 4)), InputError, "version 4");
  CHECK_FAILS(numbers(file_with("{'descr': '<f8'}", "")), InputError, "expected 'descr', 'fortran_order' and 'shape'");
  CHECK_FAILS(numbers(file_with("{'descr", "")), InputError, "expected a quoted string");
  CHECK_FAILS(numbers(file_of("'<f8'", "(-1,)", "")), InputError, "expected the length of an axis");
}

TEST_CASE("npy: a huge file is judged by its header, unread") {
  const std::string start(1 << 14, '\0');
  const std::int64_t unread = (std::int64_t{1} << 40) - std::ssize(start);
  CHECK_FAILS(open_bytes(file_of("'<f8'", "()", start), unread), InputError, "too long");
  CHECK_FAILS(open_bytes(file_of("'<U274877906944'", "()", start), unread), InputError, "the limit is 67108864");
  const std::string columns = file_with("{'descr': '|u1', 'fortran_order': True, 'shape': (1048576, 1048576)}", start);
  CHECK(std::get<LazyArray>(open_bytes(columns, unread)).row_count() == 1 << 20);
}

}  // namespace
}  // namespace wholestep::io
