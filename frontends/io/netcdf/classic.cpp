#include "frontends/io/netcdf/classic.h"

#include <unistd.h>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <utility>
#include <vector>

#include "frontends/io/failure.h"

namespace wholestep::io::netcdf {
namespace {

constexpr std::size_t record_count_offset = classic_magic.size() + 1;
constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

// A damaged header can hold any numbers. Sizes saturate, and are then more than any file has.
std::int64_t sum(std::int64_t a, std::int64_t b) { return a > largest - b ? largest : a + b; }
std::int64_t product(std::int64_t a, std::int64_t b) { return b != 0 && a > largest / b ? largest : a * b; }
std::int64_t padded(std::int64_t bytes) { return sum(bytes, 3) / 4 * 4; }

int bytes_of_count(int version) { return version == 5 ? 8 : 4; }

std::string encode_count(std::int64_t count, int version) {
  std::string bytes(bytes_of_count(version), '\0');
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte, count >>= 8) *byte = static_cast<char>(count);
  return bytes;
}

struct Placement {
  std::int64_t begin = 0;
  /// Of one record, for a record variable.
  std::int64_t bytes = 1;
  bool in_records = false;
};

/// Walks the header, in which all numbers are big-endian and all items are padded to four bytes.
class HeaderParser {
 public:
  HeaderParser(std::istream& stream, std::filesystem::path path) : stream_(stream), path_(std::move(path)) {}

  ClassicLayout parse() {
    skip(classic_magic.size());
    version_ = static_cast<int>(number(1));
    if (version_ != 1 && version_ != 2 && version_ != 5) fail();
    ClassicLayout layout{.version = version_, .records = count()};
    for (std::int64_t left = list_length(); left > 0; --left) read_dimension();
    skip_attributes();
    std::vector<Placement> variables;
    for (std::int64_t left = list_length(); left > 0; --left) variables.push_back(read_variable());
    place(variables, layout);
    layout.file_bytes = stream_.seekg(0, std::ios::end).tellg();
    return layout;
  }

 private:
  static void place(const std::vector<Placement>& variables, ClassicLayout& layout) {
    // The format leaves out the padding between records when they hold a single variable.
    const bool packed = std::ranges::count(variables, true, &Placement::in_records) == 1;
    for (const Placement& variable : variables) {
      if (!variable.in_records) continue;
      if (layout.records_begin == 0) layout.records_begin = variable.begin;
      layout.record_bytes = sum(layout.record_bytes, packed ? variable.bytes : padded(variable.bytes));
    }
    for (const Placement& variable : variables) {
      if (variable.in_records && layout.records == 0) continue;
      const std::int64_t earlier = variable.in_records ? product(layout.records - 1, layout.record_bytes) : 0;
      layout.needed_bytes = std::max(layout.needed_bytes, sum(sum(variable.begin, earlier), variable.bytes));
    }
  }

  void read_dimension() {
    skip_name();
    dimensions_.push_back(count());
  }

  Placement read_variable() {
    Placement variable;
    skip_name();
    for (std::int64_t axes_left = count(); axes_left > 0; --axes_left) {
      const std::int64_t dimension = count();
      if (dimension >= std::ssize(dimensions_)) fail();
      const bool unlimited = dimensions_[dimension] == 0;
      variable.in_records |= unlimited;
      if (!unlimited) variable.bytes = product(variable.bytes, dimensions_[dimension]);
    }
    skip_attributes();
    variable.bytes = product(variable.bytes, element_bytes());
    count();  // The stated size, which is wrong for variables beyond 4 GiB.
    variable.begin = number(version_ == 1 ? 4 : 8);
    return variable;
  }

  void skip_attributes() {
    for (std::int64_t left = list_length(); left > 0; --left) {
      skip_name();
      const std::int64_t width = element_bytes();
      skip(padded(product(count(), width)));
    }
  }

  std::int64_t element_bytes() {
    // From NC_BYTE, which is 1, to NC_UINT64.
    constexpr std::array widths{1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const std::int64_t type = number(4);
    if (type < 1 || type > std::ssize(widths)) fail();
    return widths[type - 1];
  }

  std::int64_t list_length() {
    skip(4);  // The tag of the list, which its position already tells.
    return count();
  }

  void skip_name() { skip(padded(count())); }

  std::int64_t count() { return number(bytes_of_count(version_)); }

  std::int64_t number(int bytes) {
    std::uint64_t value = 0;
    for (int i = 0; i < bytes; ++i) value = value << 8 | static_cast<unsigned char>(stream_.get());
    if (!stream_ || !std::in_range<std::int64_t>(value)) fail();
    return static_cast<std::int64_t>(value);
  }

  void skip(std::int64_t bytes) {
    if (stream_.ignore(bytes).gcount() != bytes) fail();
  }

  [[noreturn]] void fail() const { fail_to_read(path_, "its netCDF header is cut short or damaged"); }

  std::istream& stream_;
  std::filesystem::path path_;
  int version_ = 0;
  std::vector<std::int64_t> dimensions_;
};

}  // namespace

ClassicLayout read_classic_layout(std::istream& stream, const std::filesystem::path& path) {
  return HeaderParser(stream, path).parse();
}

ClassicLayout read_classic_layout(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  return read_classic_layout(stream, path);
}

void expect_whole_classic_file(const std::filesystem::path& path) {
  const ClassicLayout layout = read_classic_layout(path);
  if (layout.file_bytes >= layout.needed_bytes) return;
  fail_to_read(path, fmt::format("it is cut short: its header describes {} bytes, but it has {}", layout.needed_bytes,
                                 layout.file_bytes));
}

void set_record_count(std::string& header, std::int64_t records) {
  const std::string count = encode_count(records, header.at(classic_magic.size()));
  header.replace(record_count_offset, count.size(), count);
}

bool truncate_records(const Descriptor& file, const ClassicLayout& layout, std::int64_t records) {
  // The count changes first, so that it never promises more than there is.
  const std::string count = encode_count(records, layout.version);
  return ::pwrite(file.number(), count.data(), count.size(), record_count_offset) == std::ssize(count) &&
         ::ftruncate(file.number(), layout.offset_of_record(records)) == 0;
}

}  // namespace wholestep::io::netcdf
