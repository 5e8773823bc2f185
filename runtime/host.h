#pragma once

#include <cstdint>

namespace wholestep::runtime {

/// The cores that this process may run on, less any that its control group's quota rules out, and no more
/// than its share if the machine has several ranks.
[[nodiscard]] int available_cores();

/// The number of threads that a user asks for, where 0 means all available cores. Throws an InputError if it is absurd.
[[nodiscard]] int team_size(int threads);

/// The least of physical memory, the control group's limit and the process's own limits, in bytes. The
/// ranks on one machine share the first two.
[[nodiscard]] std::int64_t memory_limit();

}  // namespace wholestep::runtime
