#include <doctest/doctest.h>
#include <wholestep/wholestep.h>

#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

TEST_CASE("a borrowed array is read in place and kept alive, and a function that captures it keeps a copy") {
  auto owner = std::make_shared<std::vector<double>>(std::vector{1.0, 2.0, 3.0});
  const std::weak_ptr<std::vector<double>> alive = owner;
  double* const first = owner->data();
  Tensor lent = Array::borrow(DType::float64, {3}, {owner, first});
  owner.reset();
  const auto by_capture = compile([&](const Tensor& x) { return sum(x * lent); });
  const auto by_argument = compile([](const Tensor& x) { return sum(x); });
  CHECK(by_capture(1.0).item() == 6);
  *first = 11;
  CHECK(by_capture(1.0).item() == 6);
  CHECK(by_argument(lent).item() == 16);
  CHECK(!Array(lent.array()).is_borrowed());
  lent = {};
  CHECK(alive.expired());
}

TEST_CASE("an interrupt ends a loop, forward or in reverse, and the program runs again") {
  const auto program = compile(
      grad([](const Tensor& x, const Tensor& steps) { return scan(steps, x, [](const Tensor& y) { return sin(y); }); }),
      {.checkpoint_bytes = 1 << 10});
  program.prepare(1.0, 1);
  {
    const InterruptCheck check([] { throw std::logic_error("stop"); });
    CHECK_THROWS_AS(program(1.0, 1'000'000'000'000), std::logic_error);
  }
  CHECK(program(1.0, 1).item() == doctest::Approx(std::cos(1.0)));
}

TEST_CASE("a requirement that fails ends the program with its number") {
  const auto program = compile([](const Tensor& x) { return sqrt(require(min(x) >= 0, x, 7)); });
  CHECK(elements(program(vector_of({4, 9}))) == elements(vector_of({2, 3})));
  CHECK_THROWS_WITH_AS(program(vector_of({4, -9})), "requirement 7 of the model is not met", RequirementError);
  CHECK_THROWS_AS(compile([](const Tensor& x) { return require(x > 0, 0.0); })(-1.0), RequirementError);
}

TEST_CASE("a weak scalar, and arithmetic on it, takes the precision that it meets") {
  const Tensor single = ones({2}, DType::float32);
  CHECK(((weak(0.5) / 2 + sin(weak(1))) * single).dtype() == DType::float32);
  CHECK((astype(weak(0.5), DType::float64) * single).dtype() == DType::float64);
  CHECK(((weak(0.5) + Tensor(1.0)) * single).dtype() == DType::float64);
}

TEST_CASE("a literal that an int32 cannot hold is refused, and does not wrap around") {
  CHECK_THROWS_WITH_AS(std::ignore = ones({2}, DType::int32) + (std::int64_t{1} << 40),
                       doctest::Contains("does not fit"), ModelError);
}

TEST_CASE("indices that are known and spell slices cost no gather or scatter") {
  const Tensor x = random_array(DType::float64, {3, 12}, 1);
  const std::vector<std::function<Tensor()>> patterns{
      [] { return (arange(14) - 1) % 12; }, [] { return clip(arange(12) - 1, 0, 11); },
      [] { return 11 - 2 * arange(5); },    [] { return abs(arange(14) - 2); },
      [] { return arange(1) - 1; },         [] { return (arange(4) + 10) % 12; }};
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    CAPTURE(i);
    const auto read = [&](const Tensor& y) { return take(y, patterns[i](), 1); };
    const auto both = [&](const Tensor& y) { return scatter(y, patterns[i](), 2 * read(y), 1, Scatter::add); };
    CHECK(relative_error(compile(both)(x), both(x)) < 1e-15);
    CHECK(!mentions(compile(read).dump("plan", x), "gather"));
    CHECK(mentions(compile(both).dump("plan", x), "segment_sum") == (i < 4));
  }
}

TEST_CASE("a real field that goes through complex transforms and back takes real ones, whatever the coefficients") {
  for (const Shape& shape : {Shape{16}, Shape{3, 6, 18}, Shape{2, 5, 17}}) {
    const int first = shape.size() == 1 ? -1 : -2;
    const auto forward = [&](const Tensor& z) { return first == -1 ? fft(z) : fft(fft(z), first); };
    const auto back = [&](const Tensor& z) { return first == -1 ? ifft(z) : ifft(ifft(z), first); };
    const Tensor a = random_array(DType::complex128, shape, 1);
    const Tensor b = 3 + Tensor(random_array(DType::complex128, {shape.back()}, 2));
    const auto filtered = [&](const Tensor& u) {
      return real(back(a * (forward(u) / b - back(u * u)))) + real(forward(-(b * forward(u))));
    };
    const Tensor u = random_array(DType::float64, shape, 3);
    CHECK(relative_error(compile(filtered)(u), filtered(u)) < 1e-13);
    CHECK(occurrences(compile(filtered).dump("plan", u), " real ") == 4);
    const Tensor change = random_array(DType::float64, shape, 4);
    const auto loss = [&](const Tensor& v) { return sum(filtered(v) * u); };
    CHECK(relative_error(sum(compile(grad(loss))(u) * change), (loss(u + change) - loss(u - change)) / 2) < 1e-11);
  }
}

TEST_CASE("modes that a mask leaves zero are never computed, in loops and gradients too") {
  const auto mask = [](std::int64_t head, std::int64_t tail, std::int64_t columns) {
    const Tensor rows = concatenate({ones({head, columns}), zeros({24 - head - tail, columns}), ones({tail, columns})});
    return pad(rows, 1, 0, 11 - columns);
  };
  const Tensor slope = random_array(DType::complex128, {24, 11}, 1);
  const Tensor u = random_array(DType::float64, {2, 24, 20}, 2);
  for (const auto& [head, tail, columns] :
       {std::tuple(8, 7, 7), std::tuple(3, 12, 5), std::tuple(20, 0, 9), std::tuple(9, 15, 11)}) {
    const auto last = [&, head = head, tail = tail, columns = columns](const Tensor& start) {
      const auto on_grid = [](const Tensor& modes) { return irfft(ifft(modes, 1), 20); };
      const auto step = [&](const Tensor& modes) {
        const Tensor product = fft(rfft(on_grid(modes) * on_grid(slope * flip(modes, 0))), 1);
        return modes / (2 + slope) + mask(head, tail, columns) * (product - sum(modes, 0));
      };
      return on_grid(scan(3, fft(rfft(start), 1) * mask(8, 7, 7), step));
    };
    CHECK(relative_error(compile(last)(u), last(u)) < 1e-13);
    const auto loss = [&](const Tensor& x) { return sum(square(last(x * u))); };
    CHECK(relative_error(compile(grad(loss))(1.0), (loss(1 + 1e-5) - loss(1 - 1e-5)) / 2e-5) < 1e-7);
    if (head == 8)
      CHECK(occurrences(compile(last).dump("plan", u), "modes=8+7") ==
            occurrences(compile(last).dump("plan", u), "length=24"));
  }
}

TEST_CASE("a loop has a narrow version for arguments that turn out to be masked, and serves any others too") {
  const auto mask = [] { return pad(ones({4, 7}), 1, 0, 9); };
  const auto last = [&](const Tensor& start) {
    return scan(3, start, [&](const Tensor& modes) { return 0.5 * modes + mask() * fft(square(ifft(modes))); });
  };
  const Program program = compile(last);
  const Tensor whole = random_array(DType::complex128, {4, 16}, 1);
  CHECK(occurrences(program.dump("plan", whole), "modes=7") == 2);
  for (const Tensor& start : {whole, whole * mask(), whole * mask() + complex(0.0, 1e-3 * (arange(16) == 15))})
    CHECK(relative_error(program(start), last(start)) < 1e-13);
  const auto loss = [&](const Tensor& start) { return sum(real(last(start) * whole)); };
  const Tensor masked = whole * mask();
  CHECK(relative_error(compile(grad(loss))(masked), grad(loss)(masked)) < 1e-13);
}

}  // namespace
}  // namespace wholestep::testing
