#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

// The first release left these files after 6 steps of small_deck. They must never be made again.
TEST_CASE("a restart and a history in format 1 still resume") {
  const Workspace resumed;
  std::filesystem::create_directory(resumed.path("output"));
  for (const std::string name : {"restart.npz", "history.nc"}) {
    std::filesystem::copy(WHOLESTEP_RELEASED "/format_1/case_" + name, resumed.output(name));
  }
  resumed.run({"--resume"});
  CHECK(resumed.summary_number("/steps_taken") == 4);

  const Workspace unbroken;
  unbroken.run();
  const io::HistoryReader history = resumed.history();
  const io::HistoryReader expected = unbroken.history();
  REQUIRE(history.steps() == expected.steps());
  for (std::int64_t frame = 0; frame < expected.records(); ++frame) {
    CHECK(relative_error(history.trace("energy")[frame], expected.trace("energy")[frame]) < 1e-12);
    for (const char* field : {"vorticity", "density"}) {
      CHECK(relative_error(history.frame(field, frame), expected.frame(field, frame)) < 1e-12);
    }
  }
}

}  // namespace
}  // namespace wholestep::testing
