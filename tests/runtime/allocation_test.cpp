#include <doctest/doctest.h>

#include <atomic>
#include <cstdlib>

#include "tests/support/numbers.h"

namespace {
std::atomic<std::int64_t> allocations = 0;
}  // namespace

// Not inlined, or the compiler takes the call of free for a mismatch.
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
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

}  // namespace
}  // namespace wholestep::testing
