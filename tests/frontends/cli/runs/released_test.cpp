#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

// The first release left these files. They must never be made again.
const std::filesystem::path format_1 = WHOLESTEP_RELEASED "/format_1";

void resume_from(const std::filesystem::path& folder, const Workspace& workspace) {
  std::filesystem::create_directory(workspace.path("output"));
  for (const std::string name : {"restart.npz", "history.nc"}) {
    std::filesystem::copy(folder / ("case_" + name), workspace.output(name));
  }
  workspace.run({"--resume"});
  CHECK(read_text(workspace.output("history.nc")).starts_with("CDF\2"));
}

// After 6 steps of small_deck.
TEST_CASE("a restart and a history in format 1 still resume") {
  const Workspace resumed;
  resume_from(format_1, resumed);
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

// Each after 2 of the 4 steps of the deck beside it.
TEST_CASE("restarts and histories in format 1 still resume for every other kind of deck") {
  for (const std::string kind : {"two_field", "four_field", "diffusion", "vorticity", "fluid"}) {
    CAPTURE(kind);
    const std::string deck = read_text(format_1 / kind / "case.toml");
    const Workspace resumed(deck);
    resume_from(format_1 / kind, resumed);
    CHECK(resumed.summary_number("/steps_taken") == 2);

    const Workspace unbroken(deck);
    unbroken.run();
    CHECK(resumed.history().steps() == unbroken.history().steps());
    for (const auto& [field, expected] : unbroken.final_fields().arrays) {
      CHECK_MESSAGE(relative_error(resumed.final_fields().arrays.at(field), expected) < 1e-10, field);
    }
  }
}

TEST_CASE("a history in format 1 is not resumed beside the restart file of another run") {
  const Workspace workspace;
  std::filesystem::create_directory(workspace.path("output"));
  std::filesystem::copy(format_1 / "case_restart.npz", workspace.output("restart.npz"));
  std::string history = read_text(format_1 / "case_history.nc");
  history.replace(history.find("seed = 3"), 8, "seed = 4");
  write_text(workspace.output("history.nc"), history);
  check_refusal(workspace.try_run({"--resume"}), {"history of another run", "seed is 4"});
}

}  // namespace
}  // namespace wholestep::testing
