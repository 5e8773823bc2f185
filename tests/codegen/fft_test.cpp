#include <doctest/doctest.h>

#include <limits>

#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

/// All four transforms of one shape and axis, against the interpreter's defining sums.
void check_transforms(const Shape& shape, int axis, DType dtype, const codegen::llvm::Target& target) {
  INFO(to_string(shape), " axis ", axis, " ", std::string(to_string(dtype)));
  const std::int64_t n = shape[axis];
  const Recording model({random_array(ir::complex_dtype(dtype), shape, n)}, [&](const Leaves& in) {
    const Tensor& z = in[0];
    return Leaves{fft(z, axis),
                  ifft(z, axis),
                  rfft(real(z), axis),
                  irfft(slice(z, axis, 0, n / 2 + 1), n, axis),
                  irfft(slice(z, axis, 0, n / 3 + 1), n, axis),
                  slice(rfft(imag(z), axis), axis, 0, n / 3 + 1)};
  });
  const std::vector<Array> expected = model.interpreted();
  const std::vector<Array> actual = model.compiled({}, target);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    CAPTURE(i);
    CHECK(relative_error(actual[i], expected[i]) < (dtype == DType::float64 ? 1e-14 : 1e-6));
  }
}

TEST_CASE("every length up to 50 transforms correctly") {
  for (std::int64_t n = 1; n <= 50; ++n) {
    check_transforms(n % 4 < 2 ? Shape{n, 9} : Shape{9, n}, n % 4 < 2 ? 0 : 1, DType::float64, some_target(n));
  }
}

TEST_CASE("long, mixed and prime lengths transform correctly in both precisions") {
  int turn = 0;
  for (const std::int64_t n : {64, 96, 121, 210, 256, 257, 361, 422, 625, 1024}) {
    check_transforms({5, n}, 1, DType::float64, targets()[turn++ % 3]);
    check_transforms({n, 17}, 0, DType::float32, targets()[turn % 3]);
  }
}

TEST_CASE("any axis of an array transforms correctly") {
  for (const Shape& shape : {Shape{12}, Shape{6, 10, 16}, Shape{20, 1, 14}, Shape{9, 8, 2}, Shape{2, 3, 4, 5}}) {
    for (int axis = 0; axis < shape.size(); ++axis) check_transforms(shape, axis, DType::float64, targets()[0]);
  }
}

TEST_CASE("the inverse real transform ignores the imaginary parts of the first and the middle mode") {
  for (const std::int64_t n : {7, 8}) {
    Array modes = random_array(DType::complex128, {n / 2 + 1}, 1);
    const auto inverse = compile([&](const Tensor& z) { return irfft(z, n); });
    const Array before = inverse(modes).array();
    modes.values<std::complex<double>>().front().imag(std::numeric_limits<double>::quiet_NaN());
    if (n % 2 == 0) modes.values<std::complex<double>>().back().imag(1e30);
    CHECK((inverse(modes).array() == before));
  }
}

TEST_CASE("a NaN in one line leaves the other lines alone") {
  Array rows = random_array(DType::float64, {8, 32}, 2);
  const auto there_and_back = compile([](const Tensor& x) { return irfft(rfft(x), 32); });
  const Tensor clean = there_and_back(rows);
  rows.values<double>()[5] = std::numeric_limits<double>::quiet_NaN();
  CHECK((slice(there_and_back(rows), 0, 1, 8).array() == slice(clean, 0, 1, 8).array()));
}

}  // namespace
}  // namespace wholestep::testing
