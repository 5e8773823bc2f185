#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "frontends/io/failure.h"
#include "frontends/io/magnetic/formats.h"
#include "frontends/io/text.h"

namespace wholestep::io::magnetic {
namespace {

constexpr std::size_t column_width = 16;
constexpr double most_points_on_side = 9999;
constexpr double most_corners = 100'000;

std::optional<std::deque<double>> in_columns(std::string_view line) {
  if (line.size() % column_width != 0) return std::nullopt;
  std::deque<double> numbers;
  for (std::size_t at = 0; at < line.size(); at += column_width) {
    const std::optional<double> number = fortran_number(line.substr(at, column_width));
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

/// A minus sign starts another number, unless it is that of an exponent.
std::size_t end_of_number(std::string_view word) {
  if (fortran_number(word)) return word.size();
  std::size_t end = word.find('-', 1);
  while (end != std::string_view::npos && std::string_view("EeDd").find(word[end - 1]) != std::string_view::npos) {
    end = word.find('-', end + 1);
  }
  return std::min(end, word.size());
}

/// The numbers after the first line. Most codes keep to the columns, and some leave spaces instead.
class Numbers {
 public:
  explicit Numbers(Lines& lines) : lines_(lines) {}

  std::vector<double> take(std::int64_t count, std::string_view name) {
    std::vector<double> values;
    for (; std::ssize(values) < count; waiting_.pop_front()) {
      if (waiting_.empty()) read_line(name);
      values.push_back(waiting_.front());
    }
    return values;
  }

  /// With too many or too few numbers before them, a line does not start with the two counts.
  std::pair<std::int64_t, std::int64_t> take_counts() {
    const bool starts_line = waiting_.empty();
    const std::vector<double> counts = take(2, "the sizes of the boundary and the limiter");
    const auto is_count = [](double value) {
      return value >= 0 && value <= most_corners && value == std::round(value);
    };
    if (!starts_line || !std::ranges::all_of(counts, is_count)) {
      lines_.refuse("the sizes of the boundary and the limiter should be here, if the first line has the grid's size");
    }
    waiting_.clear();
    return {counts[0], counts[1]};
  }

 private:
  void read_line(std::string_view name) {
    const std::string_view line = lines_.next(fmt::format("the end of {}", name));
    const std::optional<std::deque<double>> columns = in_columns(line);
    const bool is_broken_off =
        lines_.ended_abruptly() && !columns && had_columns_ && line.find('.') != std::string_view::npos;
    if (is_broken_off) lines_.refuse(fmt::format("a number of {} is incomplete", name));
    had_columns_ = columns.has_value();
    waiting_ = columns.value_or(std::deque<double>());
    if (columns) return;
    for (const std::string_view word : words_of(line)) read_word(word, name);
  }

  void read_word(std::string_view word, std::string_view name) {
    while (!word.empty()) {
      const std::string_view text = word.substr(0, end_of_number(word));
      const std::optional<double> number = fortran_number(text);
      if (!number) lines_.refuse(fmt::format("{} in {} is not a finite number", excerpt(text), name));
      waiting_.push_back(*number);
      word.remove_prefix(text.size());
    }
  }

  Lines& lines_;
  std::deque<double> waiting_;
  bool had_columns_ = false;
};

/// The last two integers, which touch if they fill their four columns.
std::pair<std::int64_t, std::int64_t> grid_size(Lines& lines) {
  const std::string_view line = lines.next("the size of the grid");
  std::vector<std::string_view> words = words_of(line);
  const bool touch = words.back().size() > 4 || (words.size() > 1 && words[words.size() - 2].size() > 4);
  if (touch && line.size() >= 8) words = {line.substr(line.size() - 8, 4), line.substr(line.size() - 4)};
  const auto count = [&](std::size_t from_end) {
    const double value = words.size() < 2 ? 0 : fortran_number(words[words.size() - from_end]).value_or(0);
    if (value >= 4 && value <= most_points_on_side && value == std::round(value))
      return static_cast<std::int64_t>(value);
    lines.refuse(
        "this is no file of VMEC, ESSOS or MAKEGRID, nor G-EQDSK, whose first line ends in the size of its grid: two "
        "integers from 4 to 9999");
  };
  return {count(2), count(1)};
}

}  // namespace

Geqdsk parse_geqdsk(std::string_view text, const std::filesystem::path& path) {
  Lines lines(text, path);
  const auto [columns, rows] = grid_size(lines);
  Numbers numbers(lines);
  const std::vector<double> head = numbers.take(20, "the header");
  const Place extent(head[0], head[1]);
  const Place lower(head[3], head[4] - extent.imag() / 2);
  if (extent.real() <= 0 || extent.imag() <= 0 || lower.real() < 0) {
    fail_to_read(path, "rdim and zdim must be positive, and rleft cannot be negative");
  }
  Geqdsk file{.grid = {lower, lower + extent, columns, rows},
              .psi_axis = head[7],
              .psi_boundary = head[8],
              .axis = {head[5], head[6]},
              .vacuum_field = head[9],
              .current = head[10],
              .f = numbers.take(columns, "fpol")};
  for (const char* unused : {"pres", "ffprim", "pprime"}) numbers.take(columns, unused);
  file.psi = numbers.take(columns * rows, "psirz");
  file.q = numbers.take(columns, "qpsi");
  const auto [boundary, limiter] = numbers.take_counts();
  numbers.take(2 * boundary, "the boundary");
  const std::vector<double> corners = numbers.take(2 * limiter, "the limiter");
  for (std::int64_t i = 0; i < limiter; ++i) file.limiter.emplace_back(corners[2 * i], corners[2 * i + 1]);
  return file;
}

}  // namespace wholestep::io::magnetic
