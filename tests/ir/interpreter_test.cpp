#include <doctest/doctest.h>

#include <numbers>

#include "tests/support/numbers.h"

// Outside a compiled function, tensors are evaluated by the interpreter. Since it is the oracle for everything else,
// it is checked here against values worked out by hand and against std::complex.

namespace wholestep::testing {
namespace {

using List = std::vector<double>;
using Complex = std::complex<double>;

Tensor table() { return reshape(vector_of({1, 2, 3, 4, 5, 6}), {2, 3}); }

TEST_CASE("views move elements as NumPy's do") {
  CHECK(elements(transpose(table())) == List{1, 4, 2, 5, 3, 6});
  CHECK(elements(transpose(reshape(arange(8), {2, 2, 2}), {1, 2, 0})) == List{0, 4, 1, 5, 2, 6, 3, 7});
  CHECK(elements(roll(table(), 1, 1)) == List{3, 1, 2, 6, 4, 5});
  CHECK(elements(roll(table(), -7, -1)) == List{2, 3, 1, 5, 6, 4});
  CHECK(elements(shift(table(), 1, 1)) == List{2, 3, 0, 5, 6, 0});
  CHECK(elements(shift(table(), -9, 0)) == List(6, 0));
  CHECK(elements(slice(table(), 1, 0, 3, 2)) == List{1, 3, 4, 6});
  CHECK(elements(slice(table(), 1, -2, -1)) == List{2, 5});
  CHECK(elements(flip(table(), 0)) == List{4, 5, 6, 1, 2, 3});
  CHECK(elements(pad(table(), 1, 1, 0)) == List{0, 1, 2, 3, 0, 4, 5, 6});
  CHECK(elements(concatenate({table(), ones({2, 1})}, 1)) == List{1, 2, 3, 1, 4, 5, 6, 1});
  CHECK(elements(stack({vector_of({1, 2}), vector_of({3, 4})}, -1)) == List{1, 3, 2, 4});
  CHECK(elements(broadcast_to(reshape(vector_of({1, 2}), {-1, 1}), {2, 2})) == List{1, 1, 2, 2});
}

TEST_CASE("a dynamic window is clipped into its axis on request") {
  CHECK(elements(dynamic_slice(table(), 1, 1, 2)) == List{2, 3, 5, 6});
  CHECK(elements(dynamic_slice(table(), 1, 50, 2, Indices::clip)) == List{2, 3, 5, 6});
  CHECK(elements(dynamic_update(table(), 0, -4, zeros({1, 3}), Indices::clip)) == List{0, 0, 0, 4, 5, 6});
}

TEST_CASE("operands broadcast from the last axis") {
  CHECK(elements(table() * vector_of({1, 10, 100})) == List{1, 20, 300, 4, 50, 600});
  CHECK(elements(where(table() > 3, reshape(vector_of({7, 8}), {2, 1}), -1)) == List{-1, -1, -1, 8, 8, 8});
  CHECK(elements(vector_of({5.5, -5.5}) % 2) == List{1.5, 0.5});
}

TEST_CASE("reductions") {
  CHECK(sum(table()).item() == 21);
  CHECK(elements(sum(table(), 0)) == List{5, 7, 9});
  CHECK(mean(table(), 1, true).shape() == Shape{2, 1});
  CHECK(elements(mean(table(), 1)) == List{2, 5});
  CHECK(elements(min(table(), 1)) == List{1, 4});
  CHECK(max(-table()).item() == -1);
  CHECK(elements(all(table() > 1, 1)) == List{0, 1});
  CHECK(elements(any(table() > 5, 1)) == List{0, 1});
  CHECK(sum(table() > 2).item() == 4);
  CHECK(sum(zeros({0})).item() == 0);
  CHECK(all(zeros({0})).item<bool>());
}

TEST_CASE("transforms have NumPy's signs and normalisation") {
  const Tensor x = vector_of({1, 2, 3, 4});
  const Array spectrum({4}, std::vector<Complex>{10, {-2, 2}, -2, {-2, -2}});
  CHECK(relative_error(fft(x), spectrum) < 1e-15);
  CHECK(relative_error(ifft(spectrum), x) < 1e-15);
  CHECK(relative_error(rfft(x), slice(spectrum, 0, 0, 3)) < 1e-15);
  CHECK(relative_error(irfft(slice(spectrum, 0, 0, 3), 4), x) < 1e-15);
  const Tensor wave = sin(2 * std::numbers::pi / 7 * arange(7));
  CHECK(relative_error(irfft(Array({2}, std::vector<Complex>{0, {0, -3.5}}), 7), wave) < 1e-15);
}

TEST_CASE("complex functions agree with the standard library, compiled or not") {
  const auto functions = [](const Tensor& z) {
    return std::vector{sqrt(z), exp(z), log(z),  sin(z),      cos(z),    tan(z),
                       tanh(z), abs(z), conj(z), pow(z, 2.5), pow(z, -3)};
  };
  const auto compiled = compile(functions);
  for (const Complex z : {Complex(0.3, 0.7), Complex(-2, 1e-9), Complex(-4, -0.0), Complex(1.5, -3), Complex(0, 2)}) {
    const std::vector<Complex> expected{std::sqrt(z), std::exp(z),      std::log(z),    std::sin(z),
                                        std::cos(z),  std::tan(z),      std::tanh(z),   std::abs(z),
                                        std::conj(z), std::pow(z, 2.5), std::pow(z, -3)};
    for (const std::vector<Tensor>& actual : {functions(z), compiled(z)}) {
      for (std::size_t i = 0; i < expected.size(); ++i) CHECK(relative_error(actual[i], expected[i]) < 2e-15);
    }
  }
}

TEST_CASE("arrays convert, and refuse what they cannot hold") {
  CHECK(elements(vector_of({2.9, -2.9, 1e300, NAN}).astype(DType::int32)) == List{2, -2, 2147483647, 0});
  CHECK(error_from([] { (void)vector_of({1}).values<float>(); }) ==
        "the array holds float64, not float32; astype converts it");
  CHECK(error_from([] { (void)Array({3}, List{1, 2}); }) == "an array of shape [3] has 3 elements, not 2");
  CHECK(mentions(error_from([] { (void)Array(DType::float64, {-1}); }), "no array can have the shape [-1]"));
  CHECK(mentions(error_from([] { (void)Array(DType::float64, {1LL << 40, 1LL << 40}); }), "no array can have"));
}

}  // namespace
}  // namespace wholestep::testing
