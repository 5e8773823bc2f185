#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace wholestep {

[[nodiscard]] std::string_view version();

/// The processor that programs are compiled for, such as "znver3, 256-bit vectors".
[[nodiscard]] std::string cpu_description();

/// The bytes that this process may use: the least of physical memory, its control group's limit and its own limits.
[[nodiscard]] std::int64_t memory_limit();

struct CacheInfo {
  /// $WHOLESTEP_CACHE_DIR, or "wholestep" under the XDG cache folder. Empty if the environment names neither.
  std::optional<std::filesystem::path> folder;
  std::int64_t entries = 0;
  std::int64_t bytes = 0;
};

[[nodiscard]] CacheInfo cache_info();
/// Deletes the cache's own files, and no others. Returns what was deleted.
CacheInfo clear_cache();

}  // namespace wholestep
