#include "tests/frontends/cli/diffraction/laboratory.h"

namespace wholestep::testing {

Laboratory::Laboratory() { std::filesystem::copy(WHOLESTEP_EXAMPLES "/quartz", folder_ / "quartz"); }

void Laboratory::edit(std::string_view name, std::string_view old_text, std::string_view new_text) const {
  std::string text = read_text(input(name));
  write_text(input(name), text.replace(text.find(old_text), old_text.size(), new_text));
}

Outcome Laboratory::run(const std::string& command, const Arguments& flags) const {
  Outcome outcome = attempt(command, flags);
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return outcome;
}

}  // namespace wholestep::testing
