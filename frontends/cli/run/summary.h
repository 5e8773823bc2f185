#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "frontends/cli/run/provenance.h"
#include "frontends/cli/simulation.h"

namespace wholestep::cli {

/// How a run ended, and what it cost.
struct Summary {
  /// "finished", "interrupted" or "failed".
  std::string status;
  /// Empty unless it failed.
  std::string error;
  /// The step that the diagnostics belong to, counted over all the legs of a resumed run.
  std::int64_t step = 0;
  Tensors diagnostics;
  Provenance provenance;
  std::string device;

  // These describe this process alone.
  std::int64_t steps_taken = 0;
  double stepping_seconds = 0;
  double total_seconds = 0;
};

[[nodiscard]] std::string summary_json(const Summary& summary, const Case& setup, const Simulation& simulation);

/// The same for people, in a few lines.
[[nodiscard]] std::string summary_text(const Summary& summary, const Case& setup, const Simulation& simulation);

}  // namespace wholestep::cli
