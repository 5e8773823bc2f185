#include <doctest/doctest.h>
#include <wholestep/solve.h>

#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

/// Gaussian elimination with row exchanges, on the host.
Array eliminated(const Tensor& matrix, const Tensor& right_side) {
  std::vector<double> a = elements(matrix);
  std::vector<double> x = elements(right_side);
  const std::size_t n = x.size();
  for (std::size_t k = 0; k < n; ++k) {
    std::size_t best = k;
    for (std::size_t i = k; i < n; ++i) best = std::abs(a[i * n + k]) > std::abs(a[best * n + k]) ? i : best;
    for (std::size_t j = 0; j < n; ++j) std::swap(a[k * n + j], a[best * n + j]);
    std::swap(x[k], x[best]);
    for (std::size_t i = 0; i < n; ++i) {
      const double factor = i == k ? 0 : a[i * n + k] / a[k * n + k];
      for (std::size_t j = 0; j < n; ++j) a[i * n + j] -= factor * a[k * n + j];
      x[i] -= factor * x[k];
    }
  }
  for (std::size_t i = 0; i < n; ++i) x[i] /= a[i * n + i];
  return vector_of(x);
}

LinearMap times(const Tensor& matrix) {
  return [=](const Tensor& x) { return sum(matrix * x, 1); };
}

Tensor noise(const Shape& shape, std::uint64_t seed) { return random_array(DType::float64, shape, seed); }

SolveError::Status failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const SolveError& error) {
    return error.status();
  }
  FAIL("no solve failed");
  return {};
}

TEST_CASE("GMRES meets each tolerance, with and without restarts") {
  const Tensor a = noise({30, 30}, 1) + 5 * eye(30);
  const Tensor b = noise({30}, 2);
  for (const int restart : {4, 50}) {
    const auto solve = compile([&](const Tensor& tolerance) {
      return linear_solve(times(a), b, {.tolerance = tolerance, .restart = restart});
    });
    std::int64_t before = 0;
    for (const double tolerance : {1e-2, 1e-6, 1e-13}) {
      const auto [x, iterations, residual] = solve(tolerance);
      const double actual = sqrt(sum(square(b - times(a)(x))) / sum(square(b))).item();
      CHECK(actual <= tolerance * 1.01);
      CHECK(std::abs(residual.item() - actual) < 1e-15);
      CHECK(iterations.item<std::int64_t>() > std::exchange(before, iterations.item<std::int64_t>()));
      CHECK(relative_error(x, eliminated(a, b)) < 20 * tolerance);
    }
  }
}

TEST_CASE("a Krylov method ends after as many iterations as there are different eigenvalues") {
  const Tensor diagonal = 1.0 + arange(60) % 5;
  const Tensor b = noise({60}, 1);
  for (const Krylov method : {Krylov::gmres, Krylov::conjugate_gradients}) {
    const auto solve = [&] {
      return linear_solve([&](const Tensor& x) { return diagonal * x; }, b, {.method = method});
    };
    for (const Solution& solution : {solve(), compile(solve)()}) {
      CHECK(solution.iterations.item() == 5);
      CHECK(relative_error(solution.x, b / diagonal) < 1e-12);
    }
  }
}

TEST_CASE("the size of the right-hand side does not matter, and one that is not finite gives NaN") {
  const Tensor a = noise({6, 6}, 1) + 4 * eye(6);
  const Tensor b = noise({6}, 2);
  const auto solve = compile([&](const Tensor& y) { return linear_solve(times(astype(a, y.dtype())), y).x; });
  for (const double scale : {1e-300, 1e300}) CHECK(relative_error(solve(scale * b) / scale, eliminated(a, b)) < 1e-9);
  CHECK(relative_error(solve(astype(1e-30 * b, DType::float32)), 1e-30 * Tensor(eliminated(a, b))) < 1e-3);
  for (const double bad : {HUGE_VAL, std::nan("")}) {
    CHECK(!any(isfinite(solve(where(arange(6) == 2, bad, b)))).item<bool>());
  }
}

TEST_CASE("a solve that stagnates is an error, and so is its adjoint (G8)") {
  const Tensor first = astype(arange(25) == 0, DType::float64);
  const auto solve = [](const Tensor& b) { return linear_solve([](const Tensor& x) { return roll(x, 1, 0); }, b).x; };
  for (const auto& status : {failure_of([&] { compile(solve)(first); }), failure_of([&] { solve(first); })}) {
    CHECK(status.residual == doctest::Approx(1));
    CHECK(status.iterations == 20);
    CHECK(!status.adjoint);
    CHECK(!status.step);
  }
  // A uniform right-hand side is an eigenvector, so only the adjoint is hard.
  const auto loss = [&](const Tensor& b) { return sum(first * solve(b)); };
  CHECK(compile(loss)(ones({25})).item() == doctest::Approx(1));
  CHECK(failure_of([&] { compile(grad(loss))(ones({25})); }).adjoint);
  CHECK(mentions(error_from([&] { compile(grad(loss))(ones({25})); }),
                 "an adjoint linear solve did not converge: its residual is 1 after 20 iterations"));
}

TEST_CASE("a failure names its step, and the program can run again") {
  const Tensor first = astype(arange(25) == 0, DType::float64);
  const auto rollout = [&](const Tensor& start, const Tensor& hard_step, const Tensor& watched_step) {
    const auto step = [&](const std::pair<Tensor, Tensor>& state, const Tensor& i) {
      const Tensor b = state.first + where(i + 1 == hard_step, first, 0);
      const Tensor x = linear_solve([](const Tensor& y) { return roll(y, 1, 0); }, b).x;
      return std::pair{x, state.second + where(i + 1 == watched_step, sum(square(first * x)), 0)};
    };
    return scan(9, std::pair{start, zeros({})}, step).second;
  };
  const auto forward = compile(rollout);
  CHECK(failure_of([&] { forward(ones({25}), 7, 0); }).step == 7);
  CHECK(forward(ones({25}), 0, 3).item() == doctest::Approx(1));
  for (const std::int64_t budget : {0, 2000}) {
    const auto reverse = compile(grad(rollout), {.checkpoint_bytes = budget});
    CHECK(failure_of([&] { reverse(ones({25}), 7, 9); }).step == 7);
    const SolveError::Status status = failure_of([&] { reverse(ones({25}), 0, 3); });
    CHECK(status.adjoint);
    CHECK(status.step == 3);
  }
}

TEST_CASE("a zero right-hand side, the identity and an exact guess give exact answers and gradients (G9)") {
  const Tensor a = noise({8, 8}, 1) + 4 * eye(8);
  const Tensor x = noise({8}, 2);
  const Tensor weights = noise({8}, 3);
  const auto solve = [](const Tensor& b, const Tensor& matrix, const Tensor& guess) {
    return linear_solve(times(matrix), b, {.tolerance = 1e-13, .guess = guess});
  };
  const auto program = compile(solve);
  const auto gradient = compile(grad([&](const Tensor& b, const Tensor& matrix, const Tensor& guess) {
    return sum(weights * solve(b, matrix, guess).x);
  }));
  const auto check = [&](const Tensor& matrix, const Tensor& exact, const Tensor& guess, int iterations) {
    const Tensor b = times(matrix)(exact);
    const Solution solution = program(b, matrix, guess);
    CHECK(relative_error(solution.x, exact) <= (iterations == 0 ? 0 : 1e-15));
    CHECK(solution.iterations.item() == iterations);
    CHECK(solution.residual.item() < 1e-15);
    CHECK(relative_error(gradient(b, matrix, guess), eliminated(transpose(matrix), weights)) < 1e-12);
  };
  check(a, zeros({8}), x, 0);
  check(eye(8), x, zeros({8}), 1);
  check(a, x, x, 0);
}

TEST_CASE("fixed iterations are accepted as they end, and a limit otherwise fails") {
  const LinearMap a = [](const Tensor& x) { return 2 * x - shift(x, 1, 0) - shift(x, -1, 0); };
  const auto solve = [&](bool fixed) {
    const SolveOptions options{.method = Krylov::conjugate_gradients, .max_iterations = 9, .fixed_iterations = fixed};
    return compile([&] { return linear_solve(a, astype(arange(50) == 0, DType::float64), options); })();
  };
  // After k steps, the residual of this system is 1 / (k + 1).
  CHECK(solve(true).residual.item() == doctest::Approx(0.1));
  CHECK(failure_of([&] { solve(false); }).iterations == 9);
  const auto only_residual = compile([&] { return linear_solve(a, ones({50}), {.max_iterations = 3}).residual; });
  CHECK(failure_of([&] { only_residual(); }).iterations == 3);
}

/// Diffusion around a ring, whose matrix is symmetric under the cells' volumes and has constants for its null space.
Tensor ring_potential(const Tensor& volumes, const Tensor& conductivity, const Tensor& source, Krylov method,
                      double tolerance = 1e-14) {
  const auto diffusion = [&](const Tensor& f) {
    const Tensor flux = conductivity * (f - roll(f, 1, 0));
    return (roll(flux, -1, 0) - flux) / volumes;
  };
  const auto project = [&](const Tensor& f) { return f - sum(volumes * f) / sum(volumes); };
  const Preconditioner jacobi{
      [&](const Tensor& r) { return r * volumes / (conductivity + roll(conductivity, -1, 0)); }};
  return linear_solve(diffusion, source,
                      {.method = method,
                       .tolerance = tolerance,
                       .preconditioner = jacobi,
                       .weights = volumes,
                       .project = project})
      .x;
}

TEST_CASE("derivatives of solves are right by the matrix, the right-hand side and the projection") {
  const Leaves point{noise({7}, 1), noise({7}, 2), noise({7}, 3)};
  for (const Krylov method : {Krylov::gmres, Krylov::conjugate_gradients}) {
    const Function f = [&](const Leaves& in) { return Leaves{ring_potential(2 + in[0], 2 + in[1], in[2], method)}; };
    CHECK(std::abs(sum((2 + point[0]) * f(point)[0]).item()) < 1e-13);
    check_derivatives(f, point);
  }
}

TEST_CASE("a right-hand side or a cotangent that is almost all in the null space is no failure") {
  for (const int cells : {34, 35}) {
    const Tensor volumes = 2 + noise({cells}, 1);
    const Tensor ripple = noise({cells}, 2);
    const auto solve = [&](const Tensor& source) {
      return ring_potential(volumes, ones({cells}), source, Krylov::conjugate_gradients, 1e-12);
    };
    const auto program = compile(solve);
    CHECK(relative_error(program(full({cells}, 3.0)), zeros({cells}), 1) < 1e-12);
    CHECK(relative_error(program(3 + 1e-8 * ripple), 1e-8 * program(ripple)) < 1e-5);
    CHECK(relative_error(compile(grad([&](const Tensor& b) { return sum(volumes * solve(b)); }))(ripple),
                         zeros({cells}), 1) < 1e-12);
  }
}

TEST_CASE("solves nest with every transform") {
  const Function f = [](const Leaves& in) {
    const auto a = [&](const Tensor& x) { return (4 + in[0]) * x + roll(x, 1, 0) * sin(in[0]); };
    return Leaves{linear_solve(a, in[1], {.tolerance = 1e-14}).x};
  };
  const Function gradient = grad([&](const Leaves& in) { return sum(square(f(in)[0])); });
  const Leaves point{noise({5}, 1), noise({5}, 2)};
  check_derivatives(gradient, point);
  const std::vector cases{point, random_like(point, 3), Leaves{point[0], zeros({5})}};
  check_batch(f, cases, {true, false});
  check_batch(gradient, cases, {false, true});
}

TEST_CASE("a preconditioner may be an inexact solve itself") {
  const Tensor a = noise({30, 30}, 1) + 5 * eye(30);
  const Preconditioner inner{
      [&](const Tensor& r) { return linear_solve(times(a), r, {.max_iterations = 6, .fixed_iterations = true}).x; }};
  const auto solve = [&](const Tensor& b) { return linear_solve(times(a), b, {.preconditioner = inner}); };
  const Tensor b = noise({30}, 2);
  CHECK(compile(solve)(b).iterations.item() <= 8);
  CHECK(relative_error(compile(grad([&](const Tensor& y) { return sum(b * solve(y).x); }))(b),
                       eliminated(transpose(a), b)) < 1e-9);
}

TEST_CASE("banded systems are solved along any axis, with derivatives") {
  for (const int reach : {0, 1, 2}) {
    for (const int axis : {0, 1}) {
      CAPTURE(reach);
      CAPTURE(axis);
      const Function f = [&](const Leaves& in) {
        Leaves diagonals = ir::after(in, 1);
        diagonals[reach] = diagonals[reach] + 5;
        return Leaves{solve_banded(diagonals, in[0], axis)};
      };
      const Leaves point = random_like(Leaves(2 * reach + 2, zeros({9, 9})), 1);
      const Tensor x = compile(f)(point)[0];
      const auto line = [&](const Tensor& y) { return reshape(slice(y, 1 - axis, 4, 5), {9, 1}); };
      Tensor dense = 5 * eye(9);
      for (int d = -reach; d <= reach; ++d) dense = dense + line(point[1 + reach + d]) * shift(eye(9), -d, 1);
      CHECK(relative_error(reshape(line(x), {9}), eliminated(dense, line(point[0]))) < 1e-14);
      if (axis == reach % 2) check_derivatives(f, point);
    }
  }
}

TEST_CASE("lines share a tridiagonal matrix, and a pivot that is too small gives NaN") {
  const Tensor b = random_array(DType::complex128, {3, 20}, 1);
  const Tensor x = compile([&] { return solve_tridiagonal(-1.0, 2.0, -1.0, b); })();
  CHECK(relative_error(2 * x - shift(x, 1, 1) - shift(x, -1, 1), b) < 1e-13);
  CHECK(!any(isfinite(solve_tridiagonal(1.0, vector_of({1e-12, 1, 1}), 1.0, ones({3})))).item<bool>());
}

TEST_CASE("a system that makes no sense is refused") {
  const LinearMap identity = [](const Tensor& x) { return x; };
  const auto error_with = [](const LinearMap& a, const Tensor& b, const SolveOptions& options = {}) {
    return error_from([&] { (void)linear_solve(a, b, options); });
  };
  CHECK(mentions(error_with([](const Tensor& x) { return sum(x); }, ones({3})),
                 "the matrix takes float64[3] to float64"));
  CHECK(mentions(error_with(identity, ones({3}, DType::complex128)), "must be real"));
  CHECK(mentions(error_with(identity, ones({3}), {.restart = 0}), "must be at least 1"));
  CHECK(mentions(error_with(identity, ones({3}), {.guess = ones({4})}), "the guess has shape [4]"));
  CHECK(mentions(error_with(identity, ones({3}), {.weights = ones({2, 3})}), "weights of shape [2, 3]"));
  CHECK(mentions(error_with(identity, ones({3}), {.weights = 0.0}), "did not converge"));
  CHECK(mentions(error_with([](const Tensor& x) { return 0 * x; }, ones({3})), "its residual is 1 after 1 iteration,"));
  CHECK(mentions(error_from([] { (void)solve_banded({1.0, 1.0}, ones({3})); }), "an odd number of diagonals"));
}

}  // namespace
}  // namespace wholestep::testing
