#pragma once

#include <string>

#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {

/// Says that the test is skipped, if it is.
[[nodiscard]] bool lacks_mpi();

/// A launcher for so many ranks, however few cores there are. Each first runs `prelude` in a shell, where $rank is its
/// index.
[[nodiscard]] Arguments mpirun(int ranks, const std::string& prelude = ":");

/// A workspace whose commands run on so many ranks.
class JobWorkspace : public Workspace {
 public:
  explicit JobWorkspace(int ranks, std::string_view deck = small_deck) : Workspace(deck) {
    set_launcher(mpirun(ranks));
  }
};

}  // namespace wholestep::testing
