#include <doctest/doctest.h>

#include "tests/codegen/random_model.h"

namespace wholestep::testing {
namespace {

void check_against_interpreter(Arithmetic arithmetic, double tolerance) {
  for (int seed = 0; seed < seed_count(90); ++seed) {
    CAPTURE(seed);
    const Recording model = random_model(seed, arithmetic);
    const std::vector<Array> expected = model.interpreted();
    const auto target = some_target(seed);
    for (const bool fuse : {true, false}) {
      CAPTURE(fuse);
      const std::vector<Array> actual = model.compiled({.threads = 1, .fuse = fuse}, target);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        CHECK(actual[i].dtype() == expected[i].dtype());
        CHECK(relative_error(actual[i], expected[i], 1) <= tolerance);
      }
      for (const int threads : {2, 3}) CHECK((model.compiled({.threads = threads, .fuse = fuse}, target) == actual));
    }
  }
}

TEST_CASE("random graphs of whole numbers give the interpreter's values") {
  check_against_interpreter(Arithmetic::exact, 0);
}

TEST_CASE("random smooth graphs agree with the interpreter in float64") {
  check_against_interpreter(Arithmetic::smooth64, 1e-12);
}

TEST_CASE("random smooth graphs agree with the interpreter in float32") {
  check_against_interpreter(Arithmetic::smooth32, 1e-4);
}

}  // namespace
}  // namespace wholestep::testing
