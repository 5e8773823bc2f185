// Small programs that between them have every op. What jumps, such as floor, is given the arguments themselves, so that
// no rounding can move it.

#include "bench/gpu_bundle/cases.h"

namespace wholestep::gpu_bundle {
namespace {

/// Of `count` arguments with no particular names. Their extents leave some block of threads part full.
Problem on_noise(Tensors (*function)(const Tensors&), int count, DType dtype, const Shape& shape = {37, 70}) {
  Problem problem{function};
  for (int i = 0; i < count; ++i) problem.arguments.push_back(noise(shape, dtype, i));
  return problem;
}

Tensors of_reals(const Tensors& in) {
  const Tensor& x = in[0];
  const Tensor& y = in[1];
  Tensors results{x * y - x,      -x / (2 + y),        x % 0.25,      floor_divide(x, 0.25),
                  minimum(x, y),  maximum(x, y),       arctan2(x, y), hypot(x, y),
                  copysign(x, y), nextafter(x, y) - x, pow(2 + x, y), where(((x < y) & (x <= 0.5)) | !(x == y), x, y)};
  for (const auto function :
       {abs, floor, exp, expm1, sin, cos, tan, arcsin, arccos, arctan, sinh, cosh, tanh, arcsinh, arctanh, erf, erfc}) {
    results.push_back(function(x));
  }
  for (const auto function : {sqrt, log, log1p, log2, log10, arccosh}) results.push_back(function(3 + x));
  return results;
}

Tensors of_integers(const Tensors& in) {
  Tensors results;
  for (const DType dtype : {DType::int32, DType::int64}) {
    const Tensor a = astype(1024 * in[0], dtype);
    const Tensor b = astype(16 * in[1], dtype);
    results.insert(results.end(), {a * b - a, a % b, floor_divide(a, b), a & b, a | b, a ^ b, a << b, a >> b, sum(a)});
  }
  return results;
}

Tensors of_complex_numbers(const Tensors& in) {
  const Tensor z = complex(in[0], in[1]);
  return {z * z, 1 / (3 + z), real(exp(z)), imag(log(3 + z)), conj(sqrt(3 + z)), abs(z)};
}

Tensors of_views(const Tensors& in) {
  const Tensor& x = in[0];
  const Tensor places = astype(16 * (1 + in[1]), DType::int64);
  const Tensor start = max(places);
  return {broadcast_to(slice(x, 0, 3, 4), x.shape()) + arange(70),
          reshape(transpose(x), {-1}),
          pad(slice(x, 1, 60, 2, -3), 0, 1, 2),
          concatenate({roll(x, 3, 0), shift(x, -2, 1)}, 1),
          dynamic_slice(x, 1, start, 9),
          dynamic_update(x, 1, start, slice(x, 1, 0, 9)),
          take_along_axis(x, places, 0),
          segment_sum(x, places, 32),
          segment_max(x, places % 2, 2),
          sort(x)};
}

Tensors of_whole_axes(const Tensors& in) {
  const Tensor& x = in[0];
  return {sum(square(x)), sum(x, 0), max(x, 1), argmin(x, 0), cumsum(x, 0), linear_recurrence(0.9 * in[1], x, 1, true)};
}

/// Lengths of every radix, a prime, and one too long for shared memory.
Tensors of_transforms(const Tensors& in) {
  Tensors results;
  for (const std::int64_t length : {64, 210, 97, 16'384}) {
    const Tensor x = slice(in[0], 1, 0, length);
    results.insert(results.end(), {fft(complex(x, slice(in[1], 1, 0, length))), irfft(square(rfft(x)), length)});
  }
  results.push_back(ifft(in[0], 0));
  return results;
}

Tensors of_products(const Tensors& in) {
  const Tensor small = reshape(in[0], {-1, 8, 8});
  const Tensor z = complex(in[0], in[1]);
  return {matmul(small, small), matmul(in[0], transpose(in[1])), matmul(z, z)};
}

/// The phases of eigenvectors are arbitrary, so only their sizes are used.
Tensors of_eigensystems(const Tensors& in) {
  const auto spread = [](const Tensor& a) { return sum(pow(eigh(a).vectors, 4)); };
  const Eigensystem hermitian = eigh(complex(in[0], in[1]));
  return {eigh(in[0]).values, grad(spread)(in[0]), hermitian.values, abs(hermitian.vectors)};
}

Tensors of_loops(const Tensors& in) {
  const auto step = [](const Tensor& u, const Tensor& index) {
    return cond(index % 3 == 0, [&] { return sin(u); }, [&] { return u + 0.1 * roll(u, 1, 0); });
  };
  const auto waved = [](const Tensor& u) { return u * cos(u); };
  const auto objective = [&](const Tensor& u) { return sum(square(scan(20, checkpoint(waved)(u), step))); };
  const auto is_large = [](const Tensor& u) { return max(u) > 0.01; };
  const auto halved = [](const Tensor& u) { return u / 2; };
  return {grad(objective)(in[0]), while_loop(is_large, halved, require(max(in[0]) > 0, in[0]))};
}

Tensors of_solves(const Tensors& in) {
  const auto objective = [&](const Tensor& k) {
    const auto a = [&](const Tensor& x) { return (6 + k) * x - roll(x, 1, 0) - shift(x, -1, 1); };
    return sum(square(linear_solve(a, in[1], {.tolerance = 1e-13}).x));
  };
  return {grad(objective)(in[0]), solve_tridiagonal(in[0], 4 + in[1], in[1], in[0])};
}

}  // namespace

std::vector<Case> op_cases() {
  using enum DType;
  return {{"ops-real", [] { return on_noise(of_reals, 2, float64); }, 1e-14},
          {"ops-real-float32", [] { return on_noise(of_reals, 2, float32); }, 2e-6},
          {"ops-integer", [] { return on_noise(of_integers, 2, float64); }, 0},
          {"ops-complex", [] { return on_noise(of_complex_numbers, 2, float64); }, 1e-14},
          {"ops-views", [] { return on_noise(of_views, 2, float64); }, 1e-14},
          {"ops-axes", [] { return on_noise(of_whole_axes, 2, float64, {130, 700}); }, 1e-13},
          {"ops-fft", [] { return on_noise(of_transforms, 2, float64, {3, 16'384}); }, 1e-13},
          {"ops-products-cublas", [] { return on_noise(of_products, 2, float64, {128, 128}); }, 1e-13},
          {"ops-eigen-cusolver", [] { return on_noise(of_eigensystems, 2, float64, {3, 12, 12}); }, 1e-10},
          {"ops-loops", [] { return on_noise(of_loops, 1, float64); }, 1e-13},
          {"ops-solves", [] { return on_noise(of_solves, 2, float64); }, 1e-11}};
}

}  // namespace wholestep::gpu_bundle
