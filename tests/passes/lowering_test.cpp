#include <doctest/doctest.h>

#include <numbers>
#include <random>

#include "passes/pipeline.h"
#include "tests/codegen/random_model.h"

namespace wholestep::testing {
namespace {

bool has_group(const Recording& model, const std::function<bool(const ir::Group&)>& test) {
  return std::ranges::any_of(passes::make_plan(model.graph, {}).groups, test);
}

void check_lowering(const Recording& model, int seed, double tolerance) {
  const std::vector<Array> expected = model.interpreted();
  const std::vector<Array> actual = model.compiled({.threads = 1}, some_target(seed));
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(relative_error(actual[i], expected[i], 1) <= tolerance);
  CHECK((model.compiled({.threads = 3}, some_target(seed)) == actual));
}

/// A loop over a field of short vectors, whose axis may be any, and its gradient.
Recording random_vector_field(int seed) {
  std::mt19937_64 bits(seed);
  const auto below = [&](int limit) { return static_cast<int>(bits() % limit); };
  const int axis = below(3);
  const int count = 2 + below(4);
  Shape shape{33, 32};
  shape.insert(shape.begin() + axis, count);
  const Tensor weights = random_array(DType::float64, ir::with_extent(Shape(3, 1), axis, count), seed);
  const auto change = [&](const Tensor& f) -> Tensor {
    const int other = (axis + 1 + below(2)) % 3;
    switch (below(7)) {
      case 0: return f / sqrt(1 + sum(f * f, axis, true));
      case 1: return f - weights * expand_dims(max(f, axis), axis);
      case 2: return roll(f, 1, axis) * shift(f, -1, other);
      case 3: return f + mean(f, other, true);
      case 4: return transpose(0.5 * roll(transpose(f), 1, 0));
      case 5: return 0.1 * cumsum(f, other) * flip(f, axis);
      default: break;
    }
    std::vector<Tensor> moved;
    moved.reserve(count);
    for (int i = 0; i < count; ++i) moved.push_back(roll(slice(f, axis, i, i + 1), i - 1, other));
    return concatenate(moved, axis);
  };
  const auto loss = [&](const Tensor& start) {
    const auto step = [&](const Tensor& f) { return change(change(change(f))) * (0.5 + 0.1 * sum(f, axis, true)); };
    return mean(square(scan(2, start, step)));
  };
  return {{random_array(DType::float64, shape, seed)}, [&](const Leaves& in) {
            const auto [value, gradient] = value_and_grad(loss)(in[0]);
            return Leaves{value, 1000 * gradient};
          }};
}

TEST_CASE("random fields of short vectors agree with the interpreter when each component has its own array") {
  int split = 0;
  for (int seed = 0; seed < seed_count(14); ++seed) {
    CAPTURE(seed);
    const Recording model = random_vector_field(seed);
    check_lowering(model, seed, 1e-12);
    split += has_group(model, [](const ir::Group& group) { return group.shape == Shape{33, 32}; }) ? 1 : 0;
  }
  CHECK(2 * split > seed_count(14));
}

TEST_CASE("a lone line is transformed as many short ones, in every direction and band") {
  int seed = 0;
  for (const std::int64_t n : {512, 525, 521, 2 * 263, 600}) {
    CAPTURE(n);
    const int axis = seed % 2;
    const Tensor x =
        random_array(seed == 4 ? DType::float32 : DType::float64, ir::with_extent({1 + axis, 1}, axis, n), n);
    const Recording model({x}, [&](const Leaves& in) {
      const Tensor z = complex(in[0], flip(in[0], axis));
      const Tensor modes = fft(z, axis);
      const Tensor band = concatenate({slice(modes, axis, 0, 40), slice(modes, axis, n - 30, n)}, axis);
      const auto filtered = [&](const Tensor& y) {
        return sum(square(irfft(slice(rfft(y, axis), axis, 0, 99), n, axis)));
      };
      const auto power = [&](const Tensor& y) { return mean(square(real(rfft(y, axis)))); };
      return Leaves{band,
                    ifft(z, axis),
                    rfft(in[0], axis),
                    irfft(slice(z, axis, 0, n / 2 + 1), n, axis),
                    grad(filtered)(in[0]),
                    grad(power)(in[0])};
    });
    check_lowering(model, seed, seed == 4 ? 1e-5 : 1e-14);
    CHECK(!has_group(model, [](const ir::Group& group) {
      return group.kind == ir::Group::Kind::lines && ir::element_count(group.shape) < 4;
    }));
    ++seed;
  }
}

TEST_CASE("the transform of a pulse is a wave, at lengths that no table is compiled for") {
  for (const std::int64_t n : {100'003, 1 << 16}) {
    const auto program = compile([](const Tensor& x) { return fft(x); });
    const Tensor pulse = astype(arange(n) == 3, DType::float64);
    const Tensor angle = -2 * std::numbers::pi / static_cast<double>(n) * (3 * arange(n) % n);
    CHECK(relative_error(program(pulse), complex(cos(angle), sin(angle))) < 1e-14);
    CHECK(program.dump("llvm", pulse).size() < 1'000'000);
  }
}

TEST_CASE("long segment sums are shared among threads, and lose no term") {
  int seed = 0;
  for (const Shape& shape : {Shape{20'011}, Shape{2, 16'384}, Shape{9'000, 3}}) {
    const int axis = shape[0] == 2 ? 1 : 0;
    const Tensor x = floor(100 * Tensor(random_array(DType::float64, shape, seed)));
    const Recording model({x}, [&](const Leaves& in) {
      const Tensor bins = astype(in[0], DType::int64) % 37;
      return Leaves{segment_sum(in[0], bins, 37, axis), segment_sum(bins, bins % 8, 9, axis),
                    segment_max(in[0], bins, 37, axis)};
    });
    check_lowering(model, seed++, 0);
    CHECK(has_group(model, [&](const ir::Group& group) {
      return group.kind == ir::Group::Kind::line_sweep && group.shape.size() > shape.size();
    }));
  }
}

TEST_CASE("running sums along many long rows are right at the ragged edge") {
  const Tensor x = floor(8 * Tensor(random_array(DType::float64, {2, 53, 70}, 1)));
  const Recording model(
      {x}, [](const Leaves& in) { return Leaves{cumsum(in[0], 2), linear_recurrence(in[0] % 2, in[0], 2, true)}; });
  for (int seed = 0; seed < 3; ++seed) check_lowering(model, seed, 0);
}

TEST_CASE("code grows no faster than a concatenation of slices, or its gradient") {
  const auto model = [](int count) {
    const auto gathered = [count](const Tensor& x) {
      std::vector<Tensor> parts;
      parts.reserve(count);
      for (int i = 0; i < count; ++i) parts.push_back(i * slice(x, 0, 7 * i % 900, 7 * i % 900 + 1 + i % 9));
      return concatenate(parts);
    };
    return [=](const Tensor& x) {
      return Leaves{gathered(x), grad([&](const Tensor& y) { return sum(square(gathered(y))); })(x)};
    };
  };
  const Tensor x = floor(8 * Tensor(random_array(DType::float64, {1000}, 1)));
  check_lowering({{x}, [&](const Leaves& in) { return model(70)(in[0]); }}, 1, 0);
  CHECK(compile(model(400)).dump("kernels", x).size() < 5 * compile(model(100)).dump("kernels", x).size());
}

}  // namespace
}  // namespace wholestep::testing
