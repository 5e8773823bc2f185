#include <doctest/doctest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "runtime/pages.h"
#include "tests/support/numbers.h"

namespace {
std::atomic<std::int64_t> allocations = 0;
}  // namespace

// Not inlined, or the compiler takes the call of free for a mismatch.
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(size);
}
[[gnu::noinline]] void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace wholestep::testing {
namespace {

TEST_CASE("a step allocates nothing, even when it is profiled") {
  const auto step = [](const Tensor& x) {
    return cond(sum(x) > 0, [&] { return -irfft(rfft(x), 64); }, [&] { return roll(x, 1, 0); });
  };
  const auto program = compile([&](const Tensor& x, const Tensor& steps) { return scan(steps, x, step); },
                               {.threads = 2, .profile = true});
  const Tensor start = ones({128, 64});
  const auto allocations_in = [&](int steps) {
    const std::int64_t before = allocations;
    const Tensor last = program(start, steps);
    return allocations - before;
  };
  const std::int64_t first_call = allocations_in(1);
  const std::int64_t one_step = allocations_in(1);
  CHECK(one_step < first_call);
  CHECK(allocations_in(300) == one_step);
}

TEST_CASE("borrowers that take turns share one block of memory") {
  using runtime::Pages;
  Pages::release_idle();
  const std::byte* large = Pages::borrow(1 << 20)->data();
  const Pages::Loan first = Pages::borrow(100);
  CHECK(first->data() == large);
  CHECK(Pages::borrow(100)->data() != large);
}

TEST_CASE("a long gradient on a few scalars has no allocation, compilation or other thread per step (C4)") {
  const auto lorenz96 = [](const Tensor& x, const Tensor& force) {
    return (roll(x, -1, 0) - roll(x, 2, 0)) * roll(x, 1, 0) - x + force;
  };
  const auto loss = [&](const Tensor& force, const Tensor& x, const Tensor& steps) {
    return mean(scan(steps, x, [&](const Tensor& now) { return rk4(lorenz96, now, 0.01, force); }));
  };
  const auto program = compile(grad(loss), {.threads = 2, .profile = true, .checkpoint_bytes = 1 << 20});
  const Tensor start = random_array(DType::float64, {60}, 1);
  const auto allocations_in = [&](int steps) {
    const std::int64_t before = allocations;
    // A weak force has the fixed point x = force.
    const double slope = program(0.5, start, steps).item();
    const std::int64_t count = allocations - before;
    CHECK(slope == doctest::Approx(1).epsilon(1e-10));
    return count;
  };
  allocations_in(100'000);
  const Report first = program.report();
  CHECK(allocations_in(100'000) == allocations_in(10'000));
  CHECK(program.report().kernels_compiled == first.kernels_compiled);
  CHECK(std::ranges::count(first.events, first.kernels.at(0).name, &Report::Event::name) > 0);
  CHECK(std::ranges::none_of(first.events, [](const Report::Event& event) { return event.thread != 0; }));
}

}  // namespace
}  // namespace wholestep::testing
