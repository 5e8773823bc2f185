#include <fmt/core.h>
#include <wholestep/compile.h>

#include <cmath>
#include <numbers>

#include "frontends/io/config/formula.h"
#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

using doctest::Approx;
using std::numbers::pi;

/// The key `here.result`, which is on line 2, followed by the rest of a deck.
config::Formula formula(const std::string& expression, const std::string& rest = "",
                        const Arguments& coordinates = {}) {
  const std::string deck = fmt::format("[here]\nresult = {{ expr = '{}' }}\n{}", expression, rest);
  return {config::parse_document(deck, "deck"), {"here", "result"}, coordinates};
}

double value(const std::string& expression, const std::string& rest = "") {
  return formula(expression, rest).evaluate().item();
}

std::string refusal(const std::string& expression, const std::string& rest = "") {
  try {
    return fmt::format("accepted as {}", value(expression, rest));
  } catch (const InputError& error) {
    return error.what();
  }
}

/// a0 = 1, and each later key is `link` of the one before.
std::string chain(int length, std::string_view link) {
  std::string keys = "a0 = 1\n";
  for (int i = 1; i <= length; ++i) {
    keys += fmt::format("a{} = {{ expr = '{}' }}\n", i, fmt::format(fmt::runtime(link), i - 1));
  }
  return keys;
}

Approx close_to(double expected) { return Approx(expected).epsilon(1e-15); }

TEST_CASE("operators have the usual ranks and group to the left") {
  CHECK(value("1 + 2*3") == 7);
  CHECK(value("(1 + 2)*3") == 9);
  CHECK(value("10 - 3 - 2") == 5);
  CHECK(value("8/4/2") == 1);
  CHECK(value("7/2") == 3.5);
  CHECK(value("2*7 % 4") == 2);
  CHECK(value("-+-3 - -1") == 4);
  CHECK(value(".5 + 5. + 1e1 + 25E-2") == 15.75);
}

TEST_CASE("a power binds tightest and groups to the right") {
  CHECK(value("-3^2") == -9);
  CHECK(value("(-3)**2") == 9);
  CHECK(value("2^3^2") == 512);
  CHECK(value("2*3**2") == 18);
  CHECK(value("2^-1*4") == 2);
  CHECK(value("2^3^-1") == close_to(std::cbrt(2.0)));
}

TEST_CASE("a remainder has the sign of the divisor") {
  CHECK(value("-1 % 3") == 2);
  CHECK(value("1 % -3") == -2);
  CHECK(value("5.5 % 2") == 1.5);
}

TEST_CASE("a digit before pi is a plain product") {
  CHECK(value("pi") == pi);
  CHECK(value("2pi") == 2 * pi);
  CHECK(value("0.5π") == pi / 2);
  CHECK(value("1/2pi") == pi / 2);
  CHECK(value("2^2pi") == 4 * pi);
  CHECK(value("e") == std::numbers::e);
  check_mentions(refusal("2 pi"), {"expected an operator"});
  check_mentions(refusal("2e"), {"expected an operator"});
}

TEST_CASE("expressions have the elementary functions") {
  CHECK(value("sin(0.3)") == close_to(std::sin(0.3)));
  CHECK(value("cos(0.3)") == close_to(std::cos(0.3)));
  CHECK(value("tan(0.3)") == close_to(std::tan(0.3)));
  CHECK(value("exp(0.3)") == close_to(std::exp(0.3)));
  CHECK(value("log(0.3)") == close_to(std::log(0.3)));
  CHECK(value("sqrt(abs(-9))") == 3);
  CHECK(value("min(4)") == 4);
  CHECK(value("min(4, 2, 3) + (1 + 1)*max(1, 5, -7, 2)") == 12);
  CHECK(value("H(2) + 10*H(0) + 100*H(-1)") == 1);
}

TEST_CASE("a bare name is a constant or else local or else at the root") {
  CHECK(value("pi", "pi = 3") == pi);
  CHECK(value("a", "a = 1\n[root]\na = 2") == 1);
  CHECK(value("a + dt", "[root]\na = 2\n[time]\ndt = 0.5") == 2.5);
  check_mentions(refusal("a", "[root]\na = 1\n[time]\na = 2"), {"root.a or time.a"});
}

TEST_CASE("a reference is evaluated in its own section") {
  CHECK(value("other:b", "a = 1\n[other]\na = 2\nb = { ref = 'a' }") == 2);
  CHECK(value("density:a + fields:density:a", "[fields.density]\na = { value = 2 }") == 4);
  CHECK(value("outer:inner:a", "[outer.inner]\na = { raw = '(1 + 1)*max(1, 0.3)' }") == 2);
  CHECK(value("root:dt + time:dt", "[time]\ndt = 1") == 2);
}

TEST_CASE("a mistake in an expression is pointed out") {
  check_mentions(refusal("1 + * 2"), {"deck:2: here.result", "character 5", "expected a number"});
  check_mentions(refusal("π + $"), {"character 5"});
  check_mentions(refusal("(1 + 2"), {"the end", "expected ')'"});
  check_mentions(refusal(""), {"expected a number"});
  check_mentions(refusal("1e999"), {"float64"});
  check_mentions(refusal("sine(1)"), {"no function 'sine'", "sin, cos"});
  check_mentions(refusal("ln(2)"), {"write log(a)"});
  check_mentions(refusal("sin(1, 2)"), {"sin takes 1 argument, not 2"});
  check_mentions(refusal("widht", "width = 1"), {"'widht'", "nearest name is 'width'"});
  check_mentions(refusal("nx", "[mesh]\nnx = 1"), {"nearest name is 'mesh:nx'"});
  check_mentions(refusal("a", "a = true"), {"deck:3: here.a must be a number"});
  check_mentions(refusal("a", "a = { expr = 'x' }"), {"deck:3", "coordinate x", "here.result is a single number"});
}

TEST_CASE("a cycle of references is spelt out") {
  check_mentions(refusal("result"), {"here.result -> here.result"});
  check_mentions(refusal("a", "a = { expr = 'b' }\nb = { expr = '1 + a' }"), {"cycle: here.a -> here.b -> here.a"});
}

TEST_CASE("expressions work up to their limits and are refused beyond") {
  CHECK(value(repeated("(", 100) + "1" + repeated(")", 100)) == 1);
  check_mentions(refusal(repeated("(", 101) + "1" + repeated(")", 101)), {"nested more than 100 deep"});
  check_mentions(refusal(repeated("-", 9000) + "1"), {"nested more than 100 deep"});
  check_mentions(refusal(repeated("1^", 4000) + "1"), {"nested more than 100 deep"});
  CHECK(value(repeated("1+", 4999) + "11") == 5010);
  check_mentions(refusal(repeated("1+", 5000) + "1"), {"10001 characters", "limit is 10000"});
  CHECK(value("a99", chain(99, "a{} + 1")) == 100);
  check_mentions(refusal("a100", chain(100, "a{} + 1")), {"more than 100 references"});
}

TEST_CASE("a key that is used many times is evaluated once") {
  CHECK(value("a80", chain(80, "a{0} + a{0}")) == 0x1p80);
}

TEST_CASE("a formula can be recorded into a compiled function") {
  const config::Formula ridge = formula("height*H(x)*x^2", "height = 3", {"x"});
  const auto evaluate = [&](const Tensor& x) { return ridge.evaluate({{"x", x}}); };
  const Array x({3}, std::vector{-1.0, 1.0, 2.0});
  const Array expected({3}, std::vector{0.0, 3.0, 12.0});
  CHECK(relative_error(evaluate(x).array(), expected) < 1e-15);
  CHECK(relative_error(compile(evaluate)(x).array(), expected) < 1e-15);
}

}  // namespace
}  // namespace wholestep::testing
