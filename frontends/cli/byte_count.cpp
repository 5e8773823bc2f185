#include "frontends/cli/byte_count.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <charconv>
#include <optional>

#include "frontends/io/spelling.h"

namespace wholestep::cli {

namespace {

constexpr double most_bytes = 0x1p62;

std::optional<double> bytes_in(std::string unit) {
  std::erase(unit, ' ');
  if (unit.empty() || unit == "b" || unit == "bytes") return 1;
  double bytes = 1;
  for (const std::string prefix : {"k", "m", "g", "t", "p"}) {
    bytes *= 1024;
    if (unit == prefix || unit == prefix + "b" || unit == prefix + "i" || unit == prefix + "ib") return bytes;
  }
  return std::nullopt;
}

}  // namespace

std::int64_t parse_byte_count(std::string_view flag, const std::string& text) {
  const char* end = text.data() + text.size();
  double number = 0;
  const char* unit = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, number).ptr;
  const double bytes = number * bytes_in(io::lower_case({unit, end})).value_or(0);
  if (bytes >= 1 && bytes <= most_bytes) return static_cast<std::int64_t>(bytes);
  throw InputError(fmt::format("{} cannot be '{}'; it takes a positive size such as 500K, 256M or 1.5G", flag, text));
}

}  // namespace wholestep::cli
