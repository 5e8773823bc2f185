#pragma once

#include <cstddef>
#include <functional>

// For set-up work on the host. Compiled programs have a team of their own.

namespace wholestep {

/// Calls `work` for each number below `count`, on as many of these threads as the system grants.
/// A call from inside `work` runs on that thread alone. If any throws, the rest are not started, and the
/// exception of the lowest is rethrown.
void in_parallel(std::size_t count, int threads, const std::function<void(std::size_t)>& work);

/// The same, but each call returns a function. Those run one at a time, in order, so sums have the same bits for any
/// number of threads.
void in_parallel_then_in_order(std::size_t count, int threads,
                               const std::function<std::function<void()>(std::size_t)>& work);

}  // namespace wholestep
