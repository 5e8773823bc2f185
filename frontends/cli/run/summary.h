#pragma once

#include <cstdint>
#include <string>

#include "frontends/cli/run/record.h"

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

  // These describe this process alone.
  std::int64_t steps_taken = 0;
  Costs costs;
};

[[nodiscard]] Json summary_json(const Summary& summary, const Case& setup);

/// The same for people, in a few lines.
[[nodiscard]] std::string summary_text(const Summary& summary, const Case& setup);

}  // namespace wholestep::cli
