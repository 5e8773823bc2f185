#pragma once

#include <sched.h>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

namespace wholestep::runtime {

/// The tightest limits of this process's control groups and of their ancestors, in version 1 or 2.
struct GroupLimits {
  /// Processor time for each unit of time that passes.
  std::optional<double> cores;
  std::optional<std::int64_t> bytes;
};

/// `root` holds `proc` and `sys`.
[[nodiscard]] GroupLimits read_group_limits(const std::filesystem::path& root = "/");

/// The cores that the calling thread may run on.
[[nodiscard]] cpu_set_t allowed_cores();

/// One rank's part of a machine: each of its cores is divided among the ranks that may run there.
[[nodiscard]] double share_of_cores(const cpu_set_t& own, std::span<const cpu_set_t> all_ranks);

/// Takes the allowed cores of every rank on this machine, this one included, once they have been gathered.
void share_machine_with(std::span<const cpu_set_t> all_ranks);

/// This process's part of its allowed cores and of its control group's quota. It is below 1 if ranks must take turns.
[[nodiscard]] double own_cores();

/// The same as a number of threads.
[[nodiscard]] int available_cores();

/// The number of threads that a user asks for, where 0 means all available cores. Throws an InputError if it is absurd.
[[nodiscard]] int team_size(int threads);

/// In bytes.
struct Memory {
  std::int64_t limit = 0;
  /// What this process has not yet taken of it.
  std::int64_t unused = 0;
};

/// The least of physical memory, the control group's limit and the process's own limits. The ranks on one machine share
/// the first two.
[[nodiscard]] Memory host_memory();

/// By the process's own limits alone, which also count memory that is mapped and never touched.
[[nodiscard]] Memory address_space();

}  // namespace wholestep::runtime
