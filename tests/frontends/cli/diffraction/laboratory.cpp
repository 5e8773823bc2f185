#include "tests/frontends/cli/diffraction/laboratory.h"

namespace wholestep::testing {

Arguments adam_steps(std::int64_t steps) {
  return set({"refinement.optimizer={name: adam, lr: 1e-4}", "refinement.thickness_model=uniform",
              "refinement.steps=" + std::to_string(steps)});
}

Laboratory::Laboratory(Arguments launcher) : launcher_(std::move(launcher)) {
  std::filesystem::copy(WHOLESTEP_EXAMPLES "/quartz", folder_ / "quartz");
}

void Laboratory::edit(std::string_view name, std::string_view old_text, std::string_view new_text) const {
  std::string text = read_text(input(name));
  write_text(input(name), text.replace(text.find(old_text), old_text.size(), new_text));
}

Outcome Laboratory::run(const std::string& command, const Arguments& flags) const {
  Outcome outcome = attempt(command, flags);
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return outcome;
}

std::int64_t Laboratory::steps_saved() const {
  const std::filesystem::path state = output("refinement_state.npz");
  return std::filesystem::exists(state) ? io::read_npz(state).arrays.at("steps").item<std::int64_t>() : 0;
}

}  // namespace wholestep::testing
