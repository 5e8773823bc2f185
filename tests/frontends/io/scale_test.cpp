#include "frontends/io/picture/scale.h"

#include <cmath>
#include <limits>

#include <doctest/doctest.h>

namespace wholestep::io::picture {
namespace {

using Limits = std::numeric_limits<double>;

std::string labels(const Scale& scale) {
  const Ticks ticks = scale.ticks(5);
  std::string text;
  for (const Tick& tick : ticks.marks) text += tick.label + " ";
  return text + "|" + ticks.note;
}

TEST_CASE("scale: ticks fall on round numbers, the ends included") {
  CHECK(labels(Scale::linear({0, 50.27})) == "0 20 40 |");
  CHECK(labels(Scale::linear({0.1, 0.6})) == "0.1 0.2 0.3 0.4 0.5 0.6 |");
  CHECK(labels(Scale::linear({-1, 1})) == "−1.0 −0.5 0.0 0.5 1.0 |");
  CHECK(labels(Scale::logarithmic({1e-9, 3})) == "10⁻⁸ 10⁻⁶ 10⁻⁴ 10⁻² 10⁰ |");
}

TEST_CASE("scale: a tick stands where its value is drawn") {
  const Scale linear = Scale::linear({-3, 7}, 0.1);
  CHECK(linear.ticks(5).marks.at(1).label == "5");
  CHECK(linear.ticks(5).marks.at(1).fraction == doctest::Approx(0.75));
  CHECK(linear.fraction(5) == doctest::Approx(0.75));
  const Scale logarithmic = Scale::logarithmic({1, 1e4});
  CHECK(logarithmic.ticks(5).marks.at(1).fraction == doctest::Approx(0.25));
  CHECK(logarithmic.fraction(10) == doctest::Approx(0.25));
}

TEST_CASE("scale: a common factor and common leading digits move into the note") {
  CHECK(labels(Scale::linear({0, 4e-7})) == "0 1 2 3 4 |×10⁻⁷");
  CHECK(labels(Scale::linear({3.25, 3.25 + 4.5e-9})) == "0 1 2 3 4 |×10⁻⁹ +3.25");
  CHECK(labels(Scale::linear({-1e6 - 2, -1e6 + 2})) == "−2 −1 0 1 2 | −1000000");
}

TEST_CASE("scale: the ends of the range of a double are usable") {
  const Scale widest = Scale::linear({-Limits::max(), Limits::max()});
  CHECK(labels(widest) == "−1 0 1 |×10³⁰⁸");
  CHECK(widest.fraction(Limits::max()) == 1);
  CHECK(labels(Scale::linear({0, Limits::denorm_min()})) == "0 1 2 3 4 |×10⁻³²⁴");
}

TEST_CASE("scale: a single value lies in the middle") {
  for (const double value : {0.0, -2.5, Limits::denorm_min(), Limits::max()}) {
    const Scale scale = Scale::linear({value, value});
    CHECK(scale.fraction(value) == doctest::Approx(0.5));
    CHECK(scale.ticks(5).marks.size() >= 2);
  }
}

TEST_CASE("scale: values that are not finite have no place and no part in a range") {
  CHECK(std::isnan(Scale::linear({0, 1}).fraction(Limits::infinity())));
  const std::vector values{Limits::quiet_NaN(), -Limits::infinity(), 3.0, -1.0};
  CHECK(finite_range(values).value().lower == -1);
  CHECK(finite_range(values).value().upper == 3);
  CHECK_FALSE(finite_range(std::span(values).first(2)));
}

}  // namespace
}  // namespace wholestep::io::picture
