#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "ir/graph.h"

// Which rows of stored values it takes to compute one row of others. A row is an entry of the first axis.

namespace wholestep::passes {

/// Row i reads rows from i + low to i + high.
struct Halo {
  std::int64_t low = 0;
  std::int64_t high = 0;
  /// If so, that holds modulo the number of rows, which is the reader's.
  bool wraps = false;
  /// If not, any row may be read.
  bool bounded = true;
};

/// The halo in each stored node that is reached from the roots, which have one shape, through elementwise ops and
/// views.
[[nodiscard]] std::map<int, Halo> infer_halos(const ir::Graph& graph, const std::vector<int>& roots,
                                              const std::function<bool(int node)>& is_stored);

}  // namespace wholestep::passes
