#pragma once

#include <optional>
#include <vector>

#include "codegen/routine_builder.h"

namespace wholestep::codegen {

/// Neighbouring lanes in which an index rises by one from each to the next.
struct LaneRun {
  /// What the first of them adds to the uniform terms of the index.
  std::int64_t start = 0;
  int length = 0;
};

struct LaneRuns {
  Index uniform;
  std::vector<LaneRun> runs;
};

/// An index in the first `lanes` lanes, if its terms that vary are known as the code is generated. So they are where a
/// vector wraps around a row, or is clamped to it.
[[nodiscard]] std::optional<LaneRuns> find_lane_runs(const RoutineBuilder& builder, const Index& index, int lanes);

}  // namespace wholestep::codegen
