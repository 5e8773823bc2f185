#include <doctest/doctest.h>

#include "tests/codegen/random_model.h"
#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

void for_each_model(Arithmetic arithmetic, const std::function<void(const Function&, const Leaves&, int)>& check) {
  for (int seed = 0; seed < seed_count(40); ++seed) {
    CAPTURE(seed);
    const Recording model = random_model(seed, arithmetic);
    check([&](const Leaves& x) { return detail::replay({model.graph}, x); }, model.arguments, seed);
  }
}

TEST_CASE("random graphs pass finite-difference and dot-product tests") {
  for_each_model(Arithmetic::smooth64, [](const Function& f, const Leaves& x, int seed) {
    check_derivatives(f, x, {.threads = 1 + seed % 3, .fuse = seed % 4 != 0});
  });
}

TEST_CASE("random graphs give the same in a batch as one by one") {
  // Whole numbers send the cases down different branches, and to different slices.
  for_each_model(Arithmetic::exact, [](const Function& f, const Leaves& x, int seed) {
    const auto rolled = [&](int by) { return ir::mapped(x, [&](const Tensor& y) { return (y + by) % 7; }); };
    ir::Mask batched(x.size(), seed % 2 == 0);
    batched[seed % 3] = true;
    check_batch(f, {x, rolled(1), rolled(3)}, batched);
  });
}

}  // namespace
}  // namespace wholestep::testing
