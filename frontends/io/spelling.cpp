#include "frontends/io/spelling.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <optional>

namespace wholestep::io {
namespace {

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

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

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return result;
}

// The optimal string alignment distance, keeping three rows of its table.
std::size_t typing_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]);
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

std::string nearest(std::string_view name, const std::vector<std::string>& candidates) {
  // The cost is the product of two lengths, and nobody types more than this.
  const std::string_view start = name.substr(0, 80);
  const auto distance = [&](const std::string& candidate) { return typing_distance(start, candidate); };
  std::vector<std::size_t> distances(candidates.size());
  std::ranges::transform(candidates, distances.begin(), distance);
  return candidates.empty() ? std::string() : candidates[std::ranges::min_element(distances) - distances.begin()];
}

std::string listed(const std::vector<std::string>& names, std::string_view conjunction) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i > 0) text += i + 1 < names.size() ? ", " : " " + std::string(conjunction) + " ";
    text += names[i];
  }
  return text;
}

std::int64_t parse_byte_count(std::string_view flag, const std::string& text) {
  const char* end = text.data() + text.size();
  double number = 0;
  const char* unit = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, number).ptr;
  const double bytes = number * bytes_in(lower_case({unit, end})).value_or(0);
  if (bytes >= 1 && bytes <= most_bytes) return static_cast<std::int64_t>(bytes);
  throw InputError(fmt::format("{} cannot be '{}'; it takes a positive size such as 500K, 256M or 1.5G", flag, text));
}

}  // namespace wholestep::io
