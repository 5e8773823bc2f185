#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/schedule.h"

// Dense algebra on the CPU. OpenBLAS is loaded only by programs that call it. It has no threads of its own, since its
// results depend on their number.

namespace wholestep::runtime {

/// Loads the library, or throws. Returns the scratch memory that each thread needs for the call.
[[nodiscard]] std::int64_t prepare_library_call(const ir::LibraryCall& call);

/// Runs the tiles from `first` up to `last`, as a kernel would.
void run_library_call(const ir::LibraryCall& call, void* const* buffers, std::byte* scratch, std::int64_t first,
                      std::int64_t last);

}  // namespace wholestep::runtime
