#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

constexpr std::complex<double> i_unit(0, 1);

Tensor adjoint(const Tensor& a) { return matrix_transpose(conj(a)); }
Tensor random_hermitian(DType dtype, const Shape& shape, std::uint64_t seed) {
  const Tensor a = random_array(dtype, shape, seed);
  return a + adjoint(a);
}
Tensor diagonal_matrix(const Tensor& x) { return eye(x.shape().back()) * x; }
Tensor phase(const Tensor& x) { return exp(i_unit * x); }

/// The ways to exp(i H).
const std::vector<std::function<Tensor(const Tensor&)>> routes{
    [](const Tensor& h) { return matrix_function(h, phase); }, [](const Tensor& h) { return expm(i_unit * h); },
    [](const Tensor& h) { return expm_multiply(h, eye(h.shape().back()), i_unit, {.max_terms = 64}); }};

TEST_CASE("eigh gives ascending values and orthonormal vectors that rebuild the matrix") {
  for (const DType dtype : {DType::float32, DType::float64, DType::complex64, DType::complex128}) {
    const double tolerance = ir::real_dtype(dtype) == DType::float32 ? 2e-5 : 1e-13;
    const Tensor a = random_hermitian(dtype, {3, 37, 37}, 1);
    const Eigensystem reference = eigh(a);
    for (const auto& [values, vectors] : {reference, compile([](const Tensor& x) { return eigh(x); })(a)}) {
      CHECK(vectors.dtype() == dtype);
      CHECK(relative_error(values, reference.values) < tolerance);
      CHECK(all(slice(values, 1, 0, -1) < slice(values, 1, 1, 37)).item<bool>());
      CHECK(relative_error(matmul(vectors * expand_dims(values, 1), adjoint(vectors)), a) < tolerance);
      CHECK(max(abs(matmul(adjoint(vectors), vectors) - eye(37))).item() < tolerance);
    }
  }
  CHECK(mentions(error_from([] { (void)eigh(zeros({2, 3})); }), "eigh: takes square matrices"));
}

TEST_CASE("a function of a matrix has derivatives by the matrix, the vector and what it captures") {
  const Function f = [](const Leaves& x) {
    const auto wave = [&](const Tensor& y) { return phase(expand_dims(expand_dims(x[2], 1), 1) * y); };
    return Leaves{matrix_function(x[0], wave, x[1])};
  };
  for (const DType dtype : {DType::float64, DType::complex128}) {
    const Leaves in{random_array(dtype, {2, 5, 5}, 1), random_array(dtype, {5}, 2), vector_of({0.5, 1, 2})};
    CHECK(f(in)[0].shape() == Shape{3, 2, 5});
    check_derivatives(f, in);
  }
}

TEST_CASE("equal and nearly equal eigenvalues are harmless by every route (G3, G4)") {
  const Tensor swap = Array({3, 3}, std::vector{0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0});
  const Tensor entry = Array({3, 3}, std::vector{0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0});
  for (const auto& route : routes) {
    const auto slopes = compile([&](const Tensor& a) {
      const auto at = [&](const Tensor& s) { return sum(entry * route(a + s * swap)); };
      const auto pullback = vjp(at, zeros({})).second;
      const Tensor one = ones({}, DType::complex128);
      return Leaves{jvp(at, zeros({}), ones({})).second, complex(pullback(one), pullback(i_unit * one))};
    });
    for (const double gap : {0.0, 1e-14, 1e-10, 1e-6, 1e-4, 1e-3, 3e-3, 1e-2, 1e-1}) {
      CAPTURE(gap);
      const auto expected = i_unit * std::polar(gap == 0 ? 1 : std::sin(gap / 2) / (gap / 2), 1 + gap / 2);
      for (const Tensor& slope : slopes(diagonal_matrix(vector_of({4, 1, 1 + gap})))) {
        CHECK(std::abs(slope.item<std::complex<double>>() - expected) < 1e-12);
      }
    }
  }
}

TEST_CASE("a function that cancels at zero has the right slope between eigenvalues there") {
  const Tensor swap = 1 - eye(2);
  const auto slope = compile([&](const Tensor& a) {
    const auto f = [](const Tensor& x) { return matrix_function(x, [](const Tensor& y) { return log(1 + y); }); };
    return max(jvp(f, a, swap).second);
  });
  for (const double gap : {1e-17, 1e-15, 1e-13, 1e-9, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2}) {
    CHECK_MESSAGE(std::abs(slope(diagonal_matrix(vector_of({0, gap}))).item() - std::log1p(gap) / gap) < 5e-12, gap);
  }
}

TEST_CASE("expm keeps the slow rates of a stiff matrix, and a result that is small throughout") {
  const Tensor stiff = astype(diagonal_matrix(vector_of({-1e7, -1})), DType::float32);
  CHECK(relative_error(expm(stiff), diagonal_matrix(vector_of({0, std::exp(-1)}))) < 1e-6);
  const Tensor lopsided = Array({2, 2}, std::vector{1.0, 1e16, 0.0, -1.0});
  CHECK(relative_error(expm(lopsided) * eye(2), diagonal_matrix(vector_of({std::exp(1), std::exp(-1)}))) < 1e-14);
  CHECK(relative_error(expm(-100 * eye(2)), std::exp(-100) * eye(2)) < 1e-13);
  CHECK(expm_multiply(zeros({0, 3, 3}), ones({3})).shape() == Shape{0, 3});
}

TEST_CASE("a member that is not finite spoils only its own result (G5)") {
  const Tensor good = random_hermitian(DType::float64, {3, 3, 3}, 1);
  const Tensor is_middle = reshape(arange(3) == 1, {3, 1, 1});
  for (const auto& route : routes) {
    const auto program = compile(route);
    for (const double bad : {std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity()}) {
      const Tensor result = program(where(reshape(arange(27) == 10, {3, 3, 3}), bad, good));
      CHECK_FALSE(all(isfinite(slice(result, 0, 1, 2))).item<bool>());
      CHECK(relative_error(where(is_middle, 0, result), where(is_middle, 0, program(good))) < 1e-14);
    }
  }
}

TEST_CASE("expm gives rotations, Jordan blocks and a stiff decay") {
  const auto program = compile([](const Tensor& a) { return expm(a); });
  const Tensor a = Array(
      {4, 2, 2}, std::vector{0.0, -30.0, 30.0, 0.0, 2.0, 5.0, 0.0, 2.0, -49.0, 24.0, -64.0, 31.0, 0.0, 0.0, 0.0, 0.0});
  const auto [c, s, e, slow, fast] = std::array{std::cos(30), std::sin(30), std::exp(2), std::exp(-1), std::exp(-17)};
  const Tensor expected =
      Array({4, 2, 2}, std::vector{c, -s, s, c, e, 5 * e, 0.0, e, 3 * fast - 2 * slow, 1.5 * (slow - fast),
                                   4 * (fast - slow), 3 * slow - 2 * fast, 1.0, 0.0, 0.0, 1.0});
  CHECK(relative_error(program(a), expected) < 1e-13);
  CHECK(relative_error(program(astype(a, DType::float32)), expected) < 1e-5);
  check_derivatives([](const Leaves& x) { return Leaves{expm(x[0])}; },
                    {random_array(DType::complex128, {2, 4, 4}, 1)});
}

TEST_CASE("expm_multiply agrees with expm for matrices far from normal, in any direction of time") {
  const auto program =
      compile([](const Tensor& a, const Tensor& v, const Tensor& t) { return expm_multiply(a, v, t); });
  const Tensor v = random_array(DType::float64, {12, 2}, 2);
  const Tensor noise = random_array(DType::float64, {12, 12}, 1);
  const Tensor upper = expand_dims(arange(12), 1) < arange(12);
  for (const Tensor& a : {noise, 9 * (noise - adjoint(noise)), 3 * noise * upper - 2 * eye(12), 0 * noise}) {
    for (const std::complex<double> t : {std::complex<double>(0), {1e-9, 0}, {2, 0}, {0, -1}, {-0.5, 0.7}}) {
      CAPTURE(t);
      CHECK(relative_error(program(a, v, t), matmul(expm(t * a), v), 1) < 1e-12);
    }
  }
  CHECK(program(noise, v, 1.0).dtype() == DType::float64);
  CHECK_FALSE(any(isfinite(program(1e200 * noise, v, 1.0))).item<bool>());
}

TEST_CASE("an operator's exponential meets its tolerance at several times, over one step or many") {
  // The second difference on a ring, whose eigenvectors are the Fourier modes.
  const LinearOperator second_difference{[](const Tensor& x) { return roll(x, 1, 0) - 2 * x + roll(x, -1, 0); },
                                         {-4.0, 0.0}};
  const Tensor v = random_array(DType::float64, {64}, 1);
  const Tensor rates = 2 * cos(arange(64) * (M_PI / 32)) - 2;
  const Tensor times = Array({4}, std::vector<std::complex<double>>{0, 5000, {0, 300}, {1, -40}});
  const Tensor expected = ifft(exp(expand_dims(times, 1) * rates) * fft(v));
  for (const double tolerance : {1e-3, 1e-7, 1e-11}) {
    for (const int max_terms : {64, 1024}) {
      const auto program = compile([&](const Tensor& x, const Tensor& t) {
        return expm_multiply(second_difference, x, t, {tolerance, max_terms});
      });
      const double error = max(sqrt(sum(square(abs(program(v, times) - expected)), 1) / sum(v * v))).item();
      CHECK(error < tolerance);
      // A loose tolerance saves terms.
      if (max_terms == 1024) CHECK(error > 1e-5 * tolerance);
    }
  }
  CHECK_FALSE(any(isfinite(expm_multiply(second_difference, v, 1e6, {.max_steps = 1}))).item<bool>());
  CHECK(mentions(error_from([&] { (void)expm_multiply(second_difference, v, zeros({2, 2})); }), "vector of times"));
}

TEST_CASE("expm_multiply keeps single precision under weak and strong absorption") {
  const Tensor h = diagonal_matrix(arange(40) * 10.0 - 200) + random_hermitian(DType::float64, {40, 40}, 1);
  const Tensor losses = random_array(DType::float64, {40, 3}, 2);
  const Tensor v = slice(eye(40), 1, 20, 21);
  const auto program = compile([](const Tensor& a, const Tensor& x) { return expm_multiply(a, x, i_unit); });
  for (const double strength : {0.0, 0.01, 0.3, 3.0}) {
    const Tensor a = h + i_unit * strength * matmul(losses, adjoint(losses));
    const Tensor result = program(astype(a, DType::complex64), astype(v, DType::float32));
    CHECK(result.dtype() == DType::complex64);
    CHECK(relative_error(result, matmul(expm(i_unit * a), v), 1) < 2e-5);
  }
}

TEST_CASE("expm_multiply has derivatives by the matrix, the vector and the times, and can be batched") {
  const Function f = [](const Leaves& x) {
    return Leaves{expm_multiply(x[0], x[1], i_unit * x[2], {.max_terms = 48})};
  };
  const auto point = [](std::uint64_t seed, double size) {
    return Leaves{size * random_array(DType::float64, {6, 6}, seed), random_array(DType::float64, {6}, 2),
                  vector_of({0.3, 2})};
  };
  check_derivatives(f, point(1, 1));
  check_derivatives(f, point(1, 0));
  check_batch(f, {point(1, 1), point(2, 0.1)}, {true, false, false});
}

TEST_CASE("a range that is too small, or left out, gives no exponential") {
  const Tensor rates = -arange(5, DType::float64);
  const auto decay = compile([&](const Tensor& least) {
    return expm_multiply({[&](const Tensor& x) { return rates * x; }, {.least_real = least}}, ones({5}), 3.0);
  });
  CHECK(relative_error(decay(-4.0), exp(3 * rates)) < 1e-13);
  for (const double least : {-2.0, 0.0}) CHECK_FALSE(any(isfinite(decay(least))).item<bool>());
}

TEST_CASE("a simple eigenvector has a derivative, though two other eigenvalues are equal") {
  for (const DType dtype : {DType::float64, DType::complex128}) {
    const Tensor change = random_hermitian(dtype, {3, 3}, 1);
    // The overlap of two components of the lowest vector, which has no phase.
    const auto overlap = [&](const Tensor& t) {
      const Tensor lowest = slice(eigh(diagonal_matrix(vector_of({1, 3, 3})) + t * change).vectors, 1, 0, 1);
      return sum(real(slice(lowest, 0, 1, 2) * conj(slice(lowest, 0, 0, 1))));
    };
    const Tensor expected = real(take(take(change, 1), 0)) / (1 - 3);
    for (const Tensor& found : {compile(grad(overlap))(0.0), compile(jacfwd(overlap))(0.0), grad(overlap)(0.0)}) {
      CHECK(relative_error(found, expected) < 1e-13);
    }
  }
}

}  // namespace
}  // namespace wholestep::testing
