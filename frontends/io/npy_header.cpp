#include "frontends/io/npy_header.h"

#include <charconv>
#include <set>

#include <fmt/format.h>

#include "frontends/io/failure.h"
#include "frontends/io/npy.h"

namespace wholestep::io {
namespace {

/// Parses the one Python literal that a header holds: {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }
class DictionaryParser {
 public:
  DictionaryParser(std::string_view text, std::string_view source) : rest_(text), source_(source) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string> keys;
    expect("{");
    items_until("}", [&] {
      const std::string key = quoted();
      expect(":");
      read_value(key, header);
      keys.insert(key);
    });
    if (keys.size() != 3) fail("'descr', 'fortran_order' and 'shape'");
    return header;
  }

 private:
  void read_value(const std::string& key, NpyHeader& header) {
    if (key == "descr") {
      if (accept("[")) fail_to_read(source_, "it holds a structured array; save each field as an array of its own");
      header.type = quoted();
    } else if (key == "fortran_order") {
      header.fortran_order = accept("True");
      if (!header.fortran_order) expect("False");
    } else if (key == "shape") {
      header.shape.clear();
      expect("(");
      items_until(")", [&] { header.shape.push_back(extent()); });
    } else {
      fail("'descr', 'fortran_order' or 'shape'");
    }
  }

  template <class ReadItem>
  void items_until(std::string_view closing, ReadItem read_item) {
    while (!accept(closing)) {
      read_item();
      if (!accept(",")) return expect(closing);
    }
  }

  std::string quoted() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) fail("a quoted string");
    std::string text(rest_.substr(0, length));
    rest_.remove_prefix(length + 1);
    return text;
  }

  std::int64_t extent() {
    skip_spaces();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{} || value < 0) fail("the length of an axis");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 marked its long integers.
    return value;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  [[noreturn]] void fail(std::string_view expected) const {
    fail_to_read(source_, fmt::format("its header is damaged: expected {}", expected));
  }

  std::string_view rest_;
  std::string_view source_;
};

std::string_view take(std::string_view& bytes, std::size_t count, std::string_view source) {
  if (count > bytes.size()) fail_to_read(source, "it is cut short inside its header");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::size_t little_endian_number(std::string_view bytes) {
  std::size_t number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) number |= std::size_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return number;
}

}  // namespace

std::string encode_npy_header(const NpyHeader& header) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t preamble_size = npy_magic.size() + 4;
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}", header.type,
                                 header.fortran_order ? "True" : "False", fmt::join(header.shape, ", "),
                                 header.shape.size() == 1 ? "," : "");
  text.append(alignment - 1 - (preamble_size + text.size()) % alignment, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                       static_cast<char>(text.size() / 256)};
  return std::string(npy_magic) + version_and_length + text;
}

NpyHeader take_npy_header(std::string_view& bytes, std::string_view source) {
  if (!bytes.starts_with(npy_magic)) fail_to_read(source, "it is not in NumPy's .npy format");
  bytes.remove_prefix(npy_magic.size());
  const int version = static_cast<unsigned char>(take(bytes, 2, source).front());
  if (version < 1 || version > 3) {
    fail_to_read(source, fmt::format("it is in version {} of the .npy format; 1, 2 and 3 are known", version));
  }
  const std::size_t length = little_endian_number(take(bytes, version == 1 ? 2 : 4, source));
  return DictionaryParser(take(bytes, length, source), source).parse();
}

}  // namespace wholestep::io
