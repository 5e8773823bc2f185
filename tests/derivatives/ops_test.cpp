#include <doctest/doctest.h>

#include <set>

#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

/// A use of one op. Its arguments are real arrays a and b, complex ones z and w, and a real row r, all in (-1, 1).
struct Use {
  std::string name;
  Function function;
};

#define USE(expression)                                                                           \
  Use {                                                                                           \
    #expression, [](const Leaves& in) {                                                           \
      [[maybe_unused]] const auto& [a, b, z, w, r] = std::tie(in[0], in[1], in[2], in[3], in[4]); \
      return Leaves{expression};                                                                  \
    }                                                                                             \
  }

Tensor tangent_of_sqrt(const Tensor& x, const Tensor& v) {
  return jvp([](const Tensor& y) { return sqrt(y); }, x, v).second;
}
Tensor index_from(const Tensor& x) { return astype(floor(3 * max(x * x) + 20 * mean(x)), DType::int64); }
Tensor places_from(const Tensor& x) { return astype(floor(3 + 3 * x), DType::int64); }

const std::vector<Use>& uses() {
  static const std::vector<Use> all{
      USE(a + r),
      USE(z + a),
      USE(r - b),
      USE(1 - z),
      USE(a * b),
      USE(z * w * r),
      USE(a / (2 + b)),
      USE(z / (2 + w)),
      USE(a / 3),
      USE(-z),
      USE(a % 0.37),
      USE(minimum(a, r)),
      USE(maximum(a, b)),
      USE(abs(a)),
      USE(abs(z)),
      USE(sqrt(1 + a)),
      USE(sqrt(z)),
      USE(floor(3 * a) * b),
      USE(exp(a)),
      USE(exp(z)),
      USE(log(2 + a)),
      USE(log(z)),
      USE(sin(a)),
      USE(sin(z)),
      USE(cos(a)),
      USE(cos(z)),
      USE(tan(a)),
      USE(tan(z)),
      USE(tanh(a)),
      USE(tanh(z)),
      USE(expm1(a) + log1p(b / 2) + log2(2 + a) * log10(2 + r) + logaddexp(a, r) + logaddexp(b, b)),
      USE(arcsin(a / 2) + arccos(b / 2) * arctan(r) + erf(a) * erfc(b)),
      USE(sinh(a) + cosh(b) * arcsinh(r) + arccosh(2 + a) + arctanh(b / 2)),
      USE(expm1(z) + log1p(w / 2) + sinh(z) * cosh(w) + sign(2 + z)),
      USE(arcsin(z / 2) + arccos(w / 2) + arccosh(2 + z) + arctan(w / 2)),
      USE(copysign(a, r) + nextafter(b, a) + clip(a, -0.5, b) + round(3 * a) * ceil(3 * b) * trunc(3 * r) * sign(a)),
      USE(a * ((floor_divide(arange(8) << 2, 3) >> 1 & 5) ^ (arange(8) | 2))),
      USE(pow(2 + a, b)),
      USE(pow(2 + a, -3)),
      USE(pow(2 + z, w)),
      USE(arctan2(a, b)),
      USE(hypot(a, r)),
      USE(where((a < b) & (a <= 0.5), z, r)),
      USE(where((a != b) | (a > 0), a, 1)),
      USE(complex(a, r)),
      USE(complex(1, a)),
      USE(complex(a, 1)),
      USE(real(z)),
      USE(imag(z)),
      USE(conj(z)),
      USE(astype(z, DType::float64)),
      USE(a * (arange(8) % 3)),
      USE(tangent_of_sqrt(2 + a, b)),
      USE(broadcast_to(r, {2, 7, 8})),
      USE(reshape(z, {4, -1})),
      USE(transpose(reshape(a, {7, 2, 4}), {1, 2, 0})),
      USE(slice(a, 1, 1, 6)),
      USE(slice(z, 0, 1, 7, 2)),
      USE(slice(a, 1, 0, 8, 3)),
      USE(slice(a, 0, 2, 2)),
      USE(flip(slice(a, 1, 1, 8, 2), 1)),
      USE(slice(a, 1, 6, -9, -3)),
      USE(pad(z, 0, 2, 1)),
      USE(concatenate({a, ones({2, 8}), z})),
      USE(roll(a, 3, 1)),
      USE(shift(z, -2, 0)),
      USE(dynamic_slice(z, 1, index_from(b), 3, Indices::clip)),
      USE(dynamic_slice(a, 0, 2, 3) * dynamic_slice(a, 0, 3, 3)),
      USE(dynamic_update(a, 0, index_from(b), expand_dims(r, 0), Indices::clip)),
      USE(take(z, astype(floor(5 + 6 * b), DType::int32), 1, Indices::clip)),
      USE(take_along_axis(expand_dims(r, 0), astype(floor(4 + 4 * b), DType::int64), 1)),
      USE(segment_sum(z, astype(floor(2 + 3 * b), DType::int64), 4, 0, Indices::clip)),
      USE(scatter_along_axis(z, places_from(b), r, 0) + scatter(a, places_from(r), b, 1, Scatter::add)),
      USE(scatter_along_axis(a, places_from(a), b, 0, Scatter::max) * scatter(a, places_from(r), r, 1, Scatter::min)),
      USE(cumsum(z, 1) + cumprod(a, 0) + prod(z, 0) + stddev(b, 0) + cumprod(w, 1)),
      USE(sort(reshape(a, {2, 28})) * take(r, searchsorted(arange(7) / 7, argmax(b) / 56))),
      USE(linear_recurrence(a, b, 0, false)),
      USE(linear_recurrence(expand_dims(r, 0), b, 0, true)),
      USE(linear_recurrence(a, expand_dims(r, 0), 1, true)),
      USE(sum(z, 0)),
      USE(mean(a)),
      USE(max(a, 1)),
      USE(min(a)),
      USE(matmul(a, transpose(z))),
      USE(matmul(reshape(w, {2, 4, 7}), a)),
      USE(matmul(z, r)),
      USE(einsum("ij,kj,k...,j->i...", {a, z, b, r})),
      USE(cho_solve(cholesky(slice(z, 1, 0, 7) + 6 * eye(7)), w)),
      USE(eigh(slice(z, 1, 0, 7) + 3 * eye(7) * arange(7)).values),
      USE(square(eigh(slice(a, 1, 0, 7) + 3 * eye(7) * arange(7)).vectors)),
      USE(matrix_function(
          slice(a, 1, 0, 7), [](const Tensor& x) { return sin(x); }, w)),
      USE(fft(z, 0)),
      USE(ifft(z, 1)),
      USE(rfft(a, 0)),
      USE(rfft(a, 1)),
      USE(irfft(z, 14, 1)),
      USE(irfft(z, 15, 1)),
      USE(irfft(z, 46, 0)),
      USE(irfft(z, 23, 0)),
      USE(slice(rfft(a, 0), 0, 0, 2)),
      USE(dct(a, 2, 0) + idct(b, 2, 1, Norm::ortho) + dst(a, 1, 1) + dst(b, 4, 0)),
      USE(correlate(z, slice(slice(a, 0, 0, 2), 1, 0, 3), Convolution::same)),
      USE(convolve(a, pad(b, 0, 1, 1))),
      USE(SpectralGrid({7, 8}, {1.0, 2.0}).to_spectral(a)),
      USE(SpectralGrid({10, 23}, {1.0, 2.0}).to_real(z)),
  };
  return all;
}

Leaves arguments(std::uint64_t seed) {
  const Shape shape{7, 8};
  return random_like(
      {zeros(shape), zeros(shape), zeros(shape, DType::complex128), zeros(shape, DType::complex128), zeros({8})}, seed);
}

TEST_CASE("the uses cover every op on arrays") {
  using ir::Op;
  // Later passes make the first four, and the last three are tested with what uses them.
  std::set<Op> seen{Op::fma, Op::planar_fft, Op::gemm, Op::paired_eigh, Op::stop_gradient, Op::probe, Op::blank};
  for (const Use& use : uses()) {
    const auto note = [&](const ir::Node& node) { return seen.insert(node.op), false; };
    (void)ir::contains(Recording(arguments(1), use.function).graph, note);
  }
  for (int op = 0; op < static_cast<int>(Op::scan); ++op) CHECK_MESSAGE(seen.contains(Op(op)), ir::name(Op(op)));
}

TEST_CASE("every op passes a finite-difference test and a dot-product test") {
  for (const Use& use : uses()) {
    CAPTURE(use.name);
    check_derivatives(use.function, arguments(1));
  }
}

TEST_CASE("every op has second derivatives, in either order of the modes") {
  for (const Use& use : uses()) {
    CAPTURE(use.name);
    const Leaves weights = random_like(use.function(arguments(1)), 5);
    const Function gradient = [&](const Leaves& x) { return vjp(use.function, x).second(weights); };
    const Leaves v = random_like(arguments(1), 6);
    const Leaves expected = finite_difference(gradient, arguments(1), v);
    CHECK(largest_error(jvp(gradient, arguments(1), v).second, expected) < 1e-8);
    // A Hessian is symmetric.
    CHECK(largest_error(vjp(gradient, arguments(1)).second(v), expected) < 1e-8);
  }
}

TEST_CASE("every op can be batched, in any of its operands") {
  for (const Use& use : uses()) {
    CAPTURE(use.name);
    for (const ir::Mask& batched : {ir::Mask{true, false, true, false, false}, {false, true, false, true, true}}) {
      check_batch(use.function, {arguments(1), arguments(2), arguments(3)}, batched);
    }
  }
}

TEST_CASE("the inverse real FFT ignores imaginary parts that no real field has, and so does its adjoint (G10)") {
  for (const std::int64_t n : {8, 7}) {
    CAPTURE(n);
    const Function inverse = [&](const Leaves& x) { return Leaves{irfft(x[0], n)}; };
    const Tensor modes = random_array(DType::complex128, {n / 2 + 1}, 1);
    const Tensor is_real = (2 * arange(n / 2 + 1)) % n == 0;
    CHECK(compile(inverse)(Leaves{modes})[0].array() ==
          compile(inverse)(Leaves{where(is_real, real(modes), modes)})[0].array());
    check_derivatives(inverse, {modes});
    const Tensor pulled =
        compile([&](const Leaves& x) { return vjp(inverse, x).second({ones({n}) + arange(n)})[0]; })(Leaves{modes});
    CHECK(max(abs(where(is_real, imag(pulled), 0))).item() == 0);
  }
}

TEST_CASE("derivatives keep the precision of their values") {
  const auto f = [](const Tensor& x) { return sum(sin(astype(x, DType::float64)) * x); };
  const Tensor x = random_array(DType::float32, {9}, 1);
  const Tensor gradient = compile(grad(f))(x);
  CHECK(gradient.dtype() == DType::float32);
  CHECK(relative_error(gradient, sin(x) + x * cos(x)) < 1e-6);
}

}  // namespace
}  // namespace wholestep::testing
