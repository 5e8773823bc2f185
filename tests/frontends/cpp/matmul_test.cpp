#include <doctest/doctest.h>

#include <random>
#include <thread>

#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

/// The defining sum, from other ops.
Tensor summed_product(const Tensor& a, const Tensor& b) { return sum(expand_dims(a, -1) * expand_dims(b, -3), -2); }

double tolerance_for(DType dtype) { return ir::real_dtype(dtype) == DType::float32 ? 1e-5 : 1e-13; }

TEST_CASE("matmul follows NumPy for vectors, batches and types") {
  const Tensor a = Array({2, 3}, std::vector{1.0, 2.0, 3.0, 4.0, 5.0, 6.0});
  const Tensor v = vector_of({1, 0, -1});
  CHECK(elements(matmul(a, v)) == std::vector{-2.0, -2.0});
  CHECK(elements(matmul(v, matrix_transpose(a))) == std::vector{-2.0, -2.0});
  CHECK(matmul(v, v).shape().empty());
  CHECK(elements(matmul(a, matrix_transpose(a))) == std::vector{14.0, 32.0, 32.0, 77.0});
  CHECK(matmul(zeros({4, 1, 2, 3}), zeros({5, 3, 7}, DType::complex64)).shape() == Shape{4, 5, 2, 7});
  CHECK(matmul(v, zeros({5, 3, 7})).shape() == Shape{5, 7});
  CHECK(matmul(arange(3), arange(3)).item() == 5);
  CHECK(elements(compile([](const Tensor& x) { return matmul(x, matrix_transpose(x)); })(zeros({2, 0}))) ==
        std::vector(4, 0.0));
  CHECK(mentions(error_from([&] { (void)matmul(a, a); }), "the first has 3 columns and the second 2 rows"));
  CHECK(mentions(error_from([&] { (void)matmul(a, 2); }), "matmul_test.cpp"));
}

TEST_CASE("products of random shapes agree with the defining sum, with work fused behind them") {
  std::mt19937 random(5);
  const auto up_to = [&](unsigned most) { return static_cast<std::int64_t>(1 + random() % most); };
  for (int trial = 0; trial < 24; ++trial) {
    const DType dtype = std::array{DType::float32, DType::float64, DType::complex64}.at(trial % 3);
    const auto [m, n, k] = std::array{up_to(trial % 4 == 0 ? 70 : 14), up_to(trial % 4 == 1 ? 300 : 30), up_to(12)};
    CAPTURE(to_string(Shape{trial, m, n, k}));
    const Leaves in{random_array(dtype, {up_to(2), 1, k, m}, 1), random_array(dtype, {up_to(2), k, n}, 2),
                    random_array(dtype, {m, 1}, 3)};
    const auto with = [&](const auto& product) {
      return [&](const Leaves& x) {
        const Tensor plain = product(matrix_transpose(x[0]), x[1]);
        return Leaves{plain * x[2] - product(-matrix_transpose(x[0]), flip(x[1], -1) + 1), plain};
      };
    };
    const Recording recording(in, with([](const Tensor& a, const Tensor& b) { return matmul(a, b); }));
    const Leaves expected = with(summed_product)(in);
    const std::vector<Array> compiled = recording.compiled({.threads = 3}, targets().at(trial / 3 % targets().size()));
    for (const std::vector<Array>& actual : {recording.interpreted(), compiled}) {
      CHECK(largest_error({actual.begin(), actual.end()}, expected) < tolerance_for(dtype));
    }
  }
}

TEST_CASE("large products go to the library, in any orientation, with the same bits on any number of threads") {
  for (const DType dtype : {DType::float32, DType::float64, DType::complex128}) {
    const auto products = [](const Leaves& x) {
      return Leaves{matmul(x[0], x[1]), matmul(matrix_transpose(x[1]), matrix_transpose(conj(x[0])))};
    };
    const Leaves in{random_array(dtype, {2, 201, 130}, 1), random_array(dtype, {130, 197}, 2)};
    const auto program = compile(products, {.threads = 1});
    CHECK(mentions(program.dump("plan", in), "gemm"));
    const Leaves alone = program(in);
    CHECK(largest_error(alone, products(in)) < tolerance_for(dtype));
    CHECK(compile(products, {.threads = 3})(in)[1].array() == alone[1].array());
  }
}

TEST_CASE("a loop of large products reverses, with its factors on the tape") {
  const Function power = [](const Leaves& x) {
    return Leaves{scan(3, x[0], [&](const Tensor& y) { return matmul(y, x[1]) / 8; })};
  };
  const Leaves in{random_array(DType::float64, {128, 128}, 1), random_array(DType::float64, {128, 128}, 2)};
  const Leaves v = random_like(in, 3);
  const Leaves u = random_like({in[0]}, 4);
  const Leaves pushed = compile([&](const Leaves& x) { return jvp(power, x, v).second; })(in);
  const Leaves pulled = compile([&](const Leaves& x) { return vjp(power, x).second(u); })(in);
  CHECK(dot(pushed, u) == doctest::Approx(dot(pulled, v)).epsilon(1e-12));
}

TEST_CASE("a loop transposes a fixed factor once, and fuses its step behind the product") {
  const auto steps = [](const Tensor& x, const Tensor& a, const Tensor& count) {
    return scan(count, x, [&](const Tensor& y) { return tanh(matmul(y, matrix_transpose(a))); });
  };
  const std::string plan = compile(steps).dump("plan", zeros({8, 16}), zeros({16, 16}), 5);
  CHECK(plan.find("permute") < plan.find("repeat"));
  CHECK(plan.find("tanh") > plan.find("matmul("));
  CHECK(occurrences(plan.substr(plan.find("repeat")), "stage") == 2);
}

TEST_CASE("a program for one thread serves several callers at once") {
  const auto program = compile([](const Tensor& x) { return sum(matmul(x + 1, x)); }, {.threads = 1});
  std::array<int, 4> right{};
  {
    std::vector<std::jthread> callers;
    for (int caller = 0; caller < right.size(); ++caller) {
      callers.emplace_back([&, caller] {
        const Tensor x = full({40, 40}, 1.0 * caller);
        for (int call = 0; call < 50; ++call) right.at(caller) += program(x).item() == 64'000 * caller * (caller + 1);
      });
    }
  }
  CHECK(right == std::array{50, 50, 50, 50});
}

}  // namespace
}  // namespace wholestep::testing
