#pragma once

#include <functional>

namespace wholestep::testing {

/// Runs `body` on so many threads, each of which the library takes for a rank, and rethrows the first error.
/// They take turns, since the CUDA stand-in serves one thread at a time.
///
/// Its messages are as awkward as MPI may make them: a receiver's memory is NaN until it waits, and a sender's is not
/// read until it waits. With `reach_gpu_memory` they are CUDA-aware, and must all lie on the card.
void on_ranks(int count, const std::function<void()>& body, bool reach_gpu_memory = false);

}  // namespace wholestep::testing
