#pragma once

#include <cstdint>
#include <vector>

namespace wholestep::ir {

/// Memory that is needed from time `first` to time `last`, both included.
struct Lifetime {
  std::int64_t bytes = 0;
  int first = 0;
  int last = -1;

  /// Extends it to include `time`.
  void touch(int time);
};

struct Packing {
  std::vector<std::int64_t> offsets;
  std::int64_t bytes = 0;
};

/// Aligned offsets at which no two that are alive together overlap. The largest go first, each into the lowest gap.
[[nodiscard]] Packing pack(const std::vector<Lifetime>& lifetimes);

}  // namespace wholestep::ir
