#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace wholestep::runtime {

/// The tightest limits of this process's control groups and of their ancestors, in version 1 or 2.
struct GroupLimits {
  /// Processor time for each unit of time that passes.
  std::optional<double> cores;
  std::optional<std::int64_t> bytes;
};

/// `root` holds `proc` and `sys`.
[[nodiscard]] GroupLimits read_group_limits(const std::filesystem::path& root = "/");

}  // namespace wholestep::runtime
