#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

/// Checks that a model, compiled, is refused with `message` at the line of the call.
void check_refused(const std::function<Tensor(const Tensor&)>& model, std::string_view message, Location where = {}) {
  const std::string error = error_from([&] { compile(model)(ones({4, 3})); });
  CAPTURE(error);
  CHECK(error.starts_with(fmt::format("{}:{}: ", where.file, where.line)));
  CHECK(mentions(error, message));
}

TEST_CASE("a mistake in shapes or types names the user's line and the numbers") {
  check_refused([](const Tensor& x) { return x + ones({4}); }, "add: shapes [4, 3] and [4] do not broadcast");
  check_refused([](const Tensor& x) { return ones({5}) > x; }, "do not broadcast");
  check_refused([](const Tensor& x) { return x % ones({2}); }, "do not broadcast");
  check_refused([](const Tensor& x) { return reshape(x, {5, -1}); },
                "12 elements of shape [4, 3] do not make shape [5, -1]");
  check_refused([](const Tensor& x) { return sum(x, 2); }, "sum: there is no axis 2 among 2 axes");
  check_refused([](const Tensor& x) { return slice(x, 1, 0, 4); }, "0:4 is not within axis 1 of shape [4, 3]");
  check_refused([](const Tensor& x) { return transpose(x, {0, 0}); }, "must name each axis");
  check_refused([](const Tensor& x) { return concatenate({x, ones({2, 2})}); }, "may differ only along axis 0");
  check_refused([](const Tensor& x) { return where(x, 1, 2); }, "the condition must be bool, not float64");
  check_refused([](const Tensor& x) { return fft(x) < 1; }, "less: does not take complex128");
  check_refused([](const Tensor& x) { return rfft(fft(x)); }, "takes real values");
  check_refused([](const Tensor& x) { return irfft(x, 3); }, "length 3 has 1 to 2 modes, not 3");
  check_refused([](const Tensor& x) { return pad(x, 0, -1, 0); }, "cannot add -1 and 0 entries");
  check_refused([](const Tensor& x) { return x * zeros({-2}); }, "no tensor can have the shape [-2]");
  check_refused([](const Tensor& x) { return max(slice(x, 0, 0, 0)); }, "no elements");
}

TEST_CASE("a function that is made of others refuses in its own words, at the user's line") {
  check_refused([](const Tensor& x) { return x & 1; }, "bitwise_and: does not take float64");
  check_refused([](const Tensor& x) { return ceil(fft(x)); }, "ceil: does not take complex128");
  check_refused([](const Tensor& x) { return slice(x, 0, 1, 2, -1); }, "1:2:-1 is not within axis 0");
  check_refused([](const Tensor& x) { return slice(x, 0, 1, 2, 0); }, "the step must not be 0");
  check_refused([](const Tensor& x) { return flip(x, {0, -2}); }, "axis -2 is named twice");
  check_refused([](const Tensor& x) { return cumsum(x, 2); }, "cumsum: there is no axis 2");
  check_refused([](const Tensor& x) { return diff(x, -1); }, "must not be negative");
  check_refused([](const Tensor& x) { return argmax(slice(x, 0, 0, 0)); }, "argmax: there are no elements");
  check_refused([](const Tensor& x) { return sort(fft(x)); }, "sort: does not take complex128");
  check_refused([](const Tensor& x) { return searchsorted(x, 1); }, "searches a vector, not shape [4, 3]");
  check_refused([](const Tensor& x) { return scatter(x, 4, 1); }, "scatter: ");
  check_refused([](const Tensor& x) { return scatter(x, x, 1); }, "must be integers, not float64");
  check_refused([](const Tensor& x) { return scatter(x, arange(2), x); }, "[4, 3]");
  check_refused([](const Tensor& x) { return scatter_along_axis(x, arange(2), 1, 0); }, "the same number of axes");
  check_refused([](const Tensor& x) { return einsum("ij,jk", {x, x}); }, "'j' has the extents 3 and 4");
  check_refused([](const Tensor& x) { return einsum("ii", {x}); }, "'i' has the extents 4 and 3");
  check_refused([](const Tensor& x) { return einsum("ij,j", {x}); }, "2 terms, but 1 operands");
  check_refused([](const Tensor& x) { return einsum("ijk...", {x}); }, "does not suit shape [4, 3]");
  check_refused([](const Tensor& x) { return einsum("i.j", {x}); }, "only letters");
  check_refused([](const Tensor& x) { return einsum("ij->k", {x}); }, "no operand has the result's 'k'");
  check_refused([](const Tensor& x) { return einsum("ij->ii", {x}); }, "'i' twice");
  check_refused([](const Tensor& x) { return einsum("i...->i", {x}); }, "needs the '...'");
  check_refused([](const Tensor& x) { return convolve(x, ones({1, 1, 1})); }, "it has more axes");
  check_refused([](const Tensor& x) { return convolve(x, ones({0})); }, "it has no elements");
  check_refused([](const Tensor& x) { return correlate(x, ones({2, 5}), Convolution::valid); },
                "neither covers the other");
  check_refused([](const Tensor& x) { return cholesky(x); }, "cholesky: takes square matrices");
  check_refused([](const Tensor& x) { return cho_solve(eye(3), x); }, "shape [4, 3] does not suit");
  check_refused([](const Tensor& x) { return idst(x, 5); }, "idst: the types are 1 to 4, not 5");
  check_refused([](const Tensor&) { return dct(ones({1}), 1); }, "at least 2 entries");
  check_refused([](const Tensor& x) { return random::normal(x, {2}); }, "a key is int32[2], not float64[4, 3]");
  check_refused([](const Tensor& x) { return random::key(x); }, "key: takes integers");
  check_refused([](const Tensor&) { return random::uniform(random::key(1), {2}, DType::int32); },
                "does not make int32");
  check_refused([](const Tensor&) { return random::integers(random::key(1), {}, 3, 3); }, "the bounds 3 and 3");
  check_refused([](const Tensor&) { return random::bits(random::key(1), {-2}); }, "the shape [-2]");
}

TEST_CASE("a mistake in control flow names the user's line") {
  const auto narrow = [](const Tensor& x) { return sum(x, 0); };
  const auto keep = [](const Tensor& x) { return std::pair{x, x}; };
  const auto same = [](const Tensor& x) { return x; };
  check_refused([&](const Tensor& x) { return scan(3, x, narrow); },
                "goes in as float64[4, 3] but comes out as float64[3]");
  check_refused([&](const Tensor& x) { return scan(2.5, x, same); }, "the number of steps must be a scalar integer");
  check_refused([&](const Tensor& x) { return scan(Tensor(3), x, keep).first; }, "must be a plain integer");
  check_refused([&](const Tensor& x) { return while_loop(same, same, x); }, "the condition must be a scalar bool");
  check_refused([](const Tensor& x) { return cond(true, [&] { return x; }, [] { return Tensor(); }); },
                "in one branch");
  check_refused([](const Tensor& x) { return sum(x).item() > 0 ? x : -x; }, "elements are not known");
}

TEST_CASE("a mistake that library code finds still names the user's line") {
  const SpectralGrid grid({6, 6}, {1.0, 1.0});
  const auto wider = [](const Tensor& x) { return expand_dims(x, 0); };
  check_refused([&](const Tensor& x) { return grid.to_spectral(x); }, "takes a field on the grid, of shape [6, 6]");
  check_refused([&](const Tensor& x) { return grid.ddx(x); }, "takes modes, of shape [3, 2], not float64[4, 3]");
  check_refused([&](const Tensor& x) { return rk4(wider, x, 0.1); },
                "is float64[4, 3] but its rate is float64[1, 4, 3]");
  check_refused([](const Tensor&) { return SpectralGrid({4}, {-1.0}).k_squared(); }, "a length must be positive");
}

TEST_CASE("a tensor cannot be used after its recording has ended") {
  Tensor escaped;
  compile([&](const Tensor& x) { return escaped = x + 1; })(1.0);
  check_refused([&](const Tensor& x) { return x + escaped; }, "has ended");
  CHECK(mentions(error_from([&] { (void)(escaped * 2); }), "has ended"));
}

TEST_CASE("a senseless number of threads is refused") {
  CHECK(mentions(error_from([] { (void)compile([] { return Tensor(); }, {.threads = -1}); }), "not -1"));
}

}  // namespace
}  // namespace wholestep::testing
