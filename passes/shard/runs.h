#pragma once

#include <vector>

#include "ir/type.h"

namespace wholestep::passes {

/// Successive axes of a reshape's operand, and those of its result that hold the same elements. None has extent 1.
struct Run {
  std::vector<int> from;
  std::vector<int> to;
};

/// As many as there can be, for shapes that have some elements.
[[nodiscard]] inline std::vector<Run> runs_of_reshape(const Shape& from, const Shape& to) {
  std::vector<Run> runs;
  std::int64_t taken = 1;
  std::int64_t given = 1;
  for (int i = 0, j = 0; i < from.size() || j < to.size();) {
    const bool takes = i < from.size() && taken <= given;
    const int axis = takes ? i++ : j++;
    const std::int64_t extent = (takes ? from : to)[axis];
    if (extent == 1) continue;
    if (taken == given) runs.emplace_back();
    (takes ? runs.back().from : runs.back().to).push_back(axis);
    (takes ? taken : given) *= extent;
  }
  return runs;
}

}  // namespace wholestep::passes
