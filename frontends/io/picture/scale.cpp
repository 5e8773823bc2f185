#include "frontends/io/picture/scale.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>

#include <fmt/core.h>

namespace wholestep::io::picture {
namespace {

using Wide = long double;

/// Keeps a tick that rounding has pushed just past the end of its axis.
constexpr Wide slack = 1e-6;

int decade_of(Wide positive) { return static_cast<int>(std::floor(std::log10(positive) + slack)); }
Wide power_of_ten(int exponent) { return std::pow(Wide{10}, exponent); }
Wide magnitude(Wide lower, Wide upper) { return std::max(std::abs(lower), std::abs(upper)); }

std::string with_minus_sign(Wide value, const std::string& digits) { return value < 0 ? "−" + digits : digits; }

std::string power_label(int exponent) {
  constexpr std::array<std::string_view, 10> raised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string label = exponent < 0 ? "10⁻" : "10";
  for (const char digit : std::to_string(std::abs(exponent))) label += raised.at(digit - '0');
  return label;
}

/// The least of 1, 2 and 5 times a power of ten that is no less than `least`.
Wide round_step(Wide least) {
  const Wide unit = power_of_ten(decade_of(least));
  for (const int multiple : {1, 2, 5}) {
    if (multiple * unit >= least * (1 - slack)) return multiple * unit;
  }
  return 10 * unit;
}

template <class Label>
std::vector<Tick> mark_multiples(Wide step, Wide lower, Wide upper, Label label) {
  std::vector<Tick> marks;
  const long last = std::lround(std::floor(upper / step + slack));
  for (long multiple = std::lround(std::ceil(lower / step - slack)); multiple <= last; ++multiple) {
    marks.push_back({static_cast<double>((multiple * step - lower) / (upper - lower)), label(multiple * step)});
  }
  return marks;
}

/// The leading digits that a narrow range has in common, such as those of a conserved quantity; otherwise zero.
Wide shared_offset(Wide lower, Wide upper) {
  if (upper - lower > 1e-3L * magnitude(lower, upper)) return 0;
  const Wide unit = power_of_ten(decade_of(upper - lower) + 1);
  return std::round((lower + upper) / 2 / unit) * unit;
}

Ticks linear_ticks(Wide lower, Wide upper, int intervals) {
  const Wide offset = shared_offset(lower, upper);
  const int decade = decade_of(magnitude(lower - offset, upper - offset));
  const int exponent = decade < -2 || decade > 4 ? decade : 0;
  lower = (lower - offset) / power_of_ten(exponent);
  upper = (upper - offset) / power_of_ten(exponent);
  const Wide step = round_step((upper - lower) / intervals);
  const int decimals = std::max(0, -decade_of(step));
  Ticks ticks{mark_multiples(step, lower, upper, [&](Wide value) {
    return with_minus_sign(value, fmt::format("{:.{}f}", static_cast<double>(std::abs(value)), decimals));
  })};
  if (exponent != 0) ticks.note = "×" + power_label(exponent);
  if (offset != 0) {
    ticks.note += fmt::format(" {}{:.15g}", offset < 0 ? "−" : "+", static_cast<double>(std::abs(offset)));
  }
  return ticks;
}

/// At 1, 2 and 5 times each power of ten, for a range that may hold only one such power.
Ticks fine_decade_ticks(Wide lower, Wide upper) {
  Ticks ticks;
  for (auto decade = static_cast<int>(std::floor(lower)); decade <= upper; ++decade) {
    for (const int multiple : {1, 2, 5}) {
      const auto fraction = static_cast<double>((decade + std::log10(multiple) - lower) / (upper - lower));
      const auto value = static_cast<double>(multiple * power_of_ten(decade));
      if (fraction >= 0 && fraction <= 1) ticks.marks.push_back({fraction, fmt::format("{:g}", value)});
    }
  }
  return ticks;
}

Ticks decade_ticks(Wide lower, Wide upper, int intervals) {
  if (upper - lower < 2) return fine_decade_ticks(lower, upper);
  const Wide step = round_step(std::max(Wide{1}, (upper - lower) / intervals));
  return {mark_multiples(step, lower, upper, [](Wide decade) { return power_label(std::lround(decade)); })};
}

}  // namespace

Scale::Scale(Wide lower, Wide upper, double margin, bool logarithmic)
    : lower_(lower - margin * (upper - lower)), upper_(upper + margin * (upper - lower)), logarithmic_(logarithmic) {}

Scale Scale::linear(Interval range, double margin) {
  const Wide size = magnitude(range.lower, range.upper);
  // Values that differ only in their last few bits are one value, and no label could tell them apart.
  const bool single = Wide{range.upper} - range.lower <= 1e-14L * size;
  const Wide room = !single ? 0 : size == 0 ? 1 : size / 10;
  return {range.lower - room, range.upper + room, margin, false};
}

Scale Scale::logarithmic(Interval range, double margin) {
  return {std::log10(range.lower), std::log10(range.upper), margin, true};
}

double Scale::fraction(double value) const {
  const Wide position = logarithmic_ ? std::log10(value) : value;
  if (!std::isfinite(position)) return std::numeric_limits<double>::quiet_NaN();
  return static_cast<double>((position - lower_) / (upper_ - lower_));
}

Ticks Scale::ticks(int intervals) const {
  return logarithmic_ ? decade_ticks(lower_, upper_, intervals) : linear_ticks(lower_, upper_, intervals);
}

std::optional<Interval> finite_range(std::span<const double> values) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Interval range{infinity, -infinity};
  for (const double value : values) {
    if (std::isfinite(value)) range = {std::min(range.lower, value), std::max(range.upper, value)};
  }
  if (range.lower > range.upper) return std::nullopt;
  return range;
}

}  // namespace wholestep::io::picture
