#pragma once

#include <wholestep/control.h>
#include <wholestep/ranks.h>

#include <optional>

#include "ir/lists.h"
#include "passes/shard/partition.h"
#include "runtime/communicator.h"

namespace wholestep::detail {

/// If set, it stands in for MPI on this thread. That is how tests run ranks as threads.
inline thread_local runtime::Communicator* world_of_thread = nullptr;

/// Only for a job of several ranks.
[[nodiscard]] runtime::Communicator& world();

/// Empty if nothing is to be cut. Throws an InputError if the sharding makes no sense for this job.
[[nodiscard]] std::optional<passes::Partition> partition_for(const Sharding& sharding);

/// An ordinary tensor, if the partition leaves that shape whole.
[[nodiscard]] Tensor scattered_tensor(Array own_part, const Shape& shape, const passes::Partition& partition);

/// Throws an InputError if one is scattered in any other way than this.
[[nodiscard]] ir::Mask which_are_scattered(const Leaves& tensors, const Sharding& sharding);

}  // namespace wholestep::detail
