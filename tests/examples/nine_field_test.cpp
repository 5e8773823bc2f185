#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <vector>

#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

TEST_CASE("the nine-field example's jvp matches finite differences, and its batch matches separate calls") {
  const ScratchFolder folder;
  REQUIRE(std::system(fmt::format("'{}' > '{}'", NINE_FIELD_EXAMPLE, (folder / "out").string()).c_str()) == 0);
  std::vector<double> errors;
  std::ifstream output(folder / "out");
  for (std::string line; std::getline(output, line);) errors.push_back(std::stod(line.substr(line.rfind(' '))));
  REQUIRE(errors.size() == 2);
  CHECK(errors[0] < 1e-7);
  CHECK(errors[1] < 1e-11);
}

}  // namespace
}  // namespace wholestep::testing
