#include <doctest/doctest.h>

#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

template <class Step>
auto repeated(int count, Step step) {
  return [count, step](Tensor x) {
    for (int i = 0; i < count; ++i) x = step(x);
    return x;
  };
}

Tensor smooth(const Tensor& x) { return 0.25 * (roll(x, 1, 0) + shift(x, 1, 0)) + 0.5 * x; }

/// Lines of kernel IR.
template <class Function, class... Arguments>
int code_size(const Function& function, const Arguments&... arguments) {
  return occurrences(compile(function).dump("kernels", arguments...), "\n");
}

TEST_CASE("a rollout has the same kernels however long it is (C1)") {
  const Tensor x = random_array(DType::float64, {40}, 1);
  const auto rollout = [](int steps) { return [steps](const Tensor& start) { return scan(steps, start, smooth); }; };
  CHECK(code_size(rollout(10), x) == code_size(rollout(100'000), x));

  const auto any_length = compile([](const Tensor& start, const Tensor& steps) { return scan(steps, start, smooth); });
  CHECK(relative_error(any_length(x, 10), repeated(10, smooth)(x)) < 1e-15);
  const Report first = any_length.report();
  CHECK(max(abs(any_length(x, 100'000))).item() < 1e-6);
  CHECK(any_length.report().phases.size() == first.phases.size());
}

TEST_CASE("a captured array is an argument: it neither grows the code nor recompiles it (C2)") {
  const auto with_metric = [](const Shape& shape, int seed) {
    return [metric = Tensor(random_array(DType::float64, shape, seed))](const Tensor& x) { return metric * x; };
  };
  const Shape large{256, 128, 32};
  CHECK(code_size(with_metric(large, 1), 2.0) == code_size(with_metric({2, 32, 32}, 1), 2.0));

  const auto first = compile(with_metric(large, 1));
  const auto second = compile(with_metric(large, 2));
  CHECK((first(2.0).array() == with_metric(large, 1)(2.0).array()));
  CHECK((second(2.0).array() == with_metric(large, 2)(2.0).array()));
  CHECK(first.report().kernels_compiled == 1);
  CHECK(second.report().kernels_compiled == 0);
}

TEST_CASE("code grows no faster than a chain of stencils (C3)") {
  const Tensor x = random_array(DType::float64, {50, 6}, 1);
  CHECK(code_size(repeated(30, smooth), x) <= 3 * code_size(repeated(10, smooth), x));
  CHECK(relative_error(compile(repeated(30, smooth))(x), repeated(30, smooth)(x)) < 1e-14);
}

TEST_CASE("code grows no faster than a chain that uses each value three times (C3)") {
  const auto step = [](const Tensor& x) { return x * x + x; };
  const Tensor x = -abs(random_array(DType::float64, {9}, 1));
  CHECK(code_size(repeated(60, step), x) <= 3 * code_size(repeated(20, step), x));
  CHECK(relative_error(compile(repeated(60, step))(x), repeated(60, step)(x)) < 1e-14);
}

TEST_CASE("code grows no faster than a chain of views that each read their operand twice") {
  const auto step = [](const Tensor& x) { return slice(concatenate({flip(x, 0), roll(x, 3, 0)}), 0, 5, 16); };
  const Tensor x = random_array(DType::float64, {11}, 1);
  CHECK(code_size(repeated(60, step), x) <= 4 * code_size(repeated(20, step), x));
  CHECK((compile(repeated(60, step))(x).array() == repeated(60, step)(x).array()));
}

TEST_CASE("a chain of 100000 operations compiles, in kernels of bounded size (C3)") {
  const auto chain = repeated(50'000, [](const Tensor& x) { return 0.999 * x + 1; });
  const auto program = compile(chain, {.profile = true});
  double expected = 2;
  for (int i = 0; i < 50'000; ++i) expected = 0.999 * expected + 1;
  CHECK(relative_error(program(full({8}, 2.0)), full({8}, expected)) < 1e-12);
  double flops = 0;
  for (const Report::Kernel& kernel : program.report().kernels) {
    CHECK(kernel.flops <= 8 * 2000);
    flops += kernel.flops * static_cast<double>(kernel.launches);
  }
  CHECK(flops == 8 * 100'000);
}

TEST_CASE("the interior of a stencil has no boundary tests") {
  const std::string text = compile(smooth).dump("kernels", zeros({4000}));
  int plain_loops = 0;
  for (auto at = text.find("= loop"); at != std::string::npos; at = text.find("= loop", at + 1)) {
    const std::string body = text.substr(at, text.find("= store", at) - at);
    plain_loops += occurrences(body, "= load") == 3 && !mentions(body, "select") && !mentions(body, "imum") ? 1 : 0;
  }
  CHECK(plain_loops == 1);
}

}  // namespace
}  // namespace wholestep::testing
