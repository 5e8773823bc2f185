#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <numbers>
#include <vector>

#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

/// The last column that the example prints: the rms of u at t = 0, 10, ..., 200.
std::vector<double> rms_history(std::string_view arguments) {
  const ScratchFolder folder;
  REQUIRE(std::system(fmt::format("'{}' {} > '{}'", EXAMPLE, arguments, (folder / "out").string()).c_str()) == 0);
  std::vector<double> history;
  std::ifstream output(folder / "out");
  for (std::string line; std::getline(output, line);) history.push_back(std::stod(line.substr(line.rfind(' '))));
  REQUIRE(history.size() == 21);
  return history;
}

TEST_CASE("a small wave grows at the rate k^2 - k^4") {
  // In a box of 8 only the first mode is unstable, and by t = 10 the second has died.
  const std::vector<double> rms = rms_history("8 1e-9");
  const double k2 = std::pow(2 * std::numbers::pi / 8, 2);
  CHECK(std::log(rms[2] / rms[1]) / 10 == doctest::Approx(k2 - k2 * k2).epsilon(1e-9));
}

TEST_CASE("in a long box the growth saturates, at an amplitude of order 1") {
  const std::vector<double> rms = rms_history("");
  for (std::size_t i = 10; i < rms.size(); ++i) CHECK((rms[i] > 0.8 && rms[i] < 1.8));
}

}  // namespace
}  // namespace wholestep::testing
