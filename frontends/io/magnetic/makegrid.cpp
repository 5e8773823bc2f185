#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include "frontends/io/magnetic/formats.h"
#include "frontends/io/text.h"

namespace wholestep::io::magnetic {
namespace {

using Words = std::vector<std::string_view>;

bool starts_with_keyword(const Words& words, std::string_view keyword) {
  return std::ranges::equal(words.front(), keyword, {}, [](unsigned char letter) { return std::tolower(letter); });
}

/// A namelist for MAKEGRID may come before it.
int read_periods(Lines& lines) {
  Words words = words_of(lines.next("'periods'"));
  while (!starts_with_keyword(words, "periods")) words = words_of(lines.next("'periods'"));
  const double periods = words.size() < 2 ? 0 : fortran_number(words[1]).value_or(0);
  if (periods < 1 || periods > most_periods || periods != std::round(periods)) {
    lines.refuse(fmt::format("'periods' needs a whole number from 1 to {}", most_periods));
  }
  return static_cast<int>(periods);
}

/// A row has x, y, z and the current from there to the next. The last of a coil also has its group, and a name.
/// Returns whether it is that one.
bool add_row(Coil& coil, const Words& words, const Lines& lines) {
  std::array<double, 4> row{};
  if (words.size() < row.size()) lines.refuse("a row of a coil needs x, y, z and a current");
  for (std::size_t i = 0; i < row.size(); ++i) {
    const std::optional<double> number = fortran_number(words[i]);
    if (!number) lines.refuse(fmt::format("{} is not a finite number", excerpt(words[i])));
    row[i] = *number;
  }
  const bool is_last = words.size() > row.size();
  if (coil.points.empty()) coil.current = row[3];
  if (!is_last && std::abs(row[3] - coil.current) > 1e-6 * std::abs(coil.current)) {
    lines.refuse(fmt::format("the current changes from {:g} to {:g} within a coil, whose last row would name its group",
                             coil.current, row[3]));
  }
  const Cartesian point{row[0], row[1], row[2]};
  if (!is_last || coil.points.empty() || point != coil.points.front()) coil.points.push_back(point);
  if (is_last && coil.points.size() < 3) lines.refuse("a coil needs at least three corners");
  return is_last;
}

}  // namespace

Coils parse_makegrid(std::string_view text, const std::filesystem::path& path) {
  Lines lines(text, path);
  Coils coils{read_periods(lines)};
  Coil coil;
  const auto next = [&] { return words_of(lines.next("the word 'end'")); };
  for (Words words = next(); !starts_with_keyword(words, "end"); words = next()) {
    const bool is_comment = words.front().starts_with('#') || words.front().starts_with('!');
    if (is_comment || starts_with_keyword(words, "begin") || starts_with_keyword(words, "mirror")) continue;
    if (add_row(coil, words, lines)) coils.coils.push_back(std::exchange(coil, {}));
  }
  if (!coil.points.empty()) lines.refuse("the last coil has no row that names its group");
  if (coils.coils.empty()) lines.refuse("there are no coils");
  return coils;
}

}  // namespace wholestep::io::magnetic
