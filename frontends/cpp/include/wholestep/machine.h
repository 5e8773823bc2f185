#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wholestep {

[[nodiscard]] std::string_view version();

enum class Device : std::uint8_t { cpu, cuda };

struct DeviceInfo {
  Device device = Device::cpu;
  /// Such as "znver3, 256-bit vectors". Empty if there is no such hardware to describe.
  std::string description;
  /// Why programs cannot be compiled and run on it; empty if they can.
  std::string problem;
  /// This process's share of its memory.
  std::int64_t memory_bytes = 0;
};

/// The CPU, and then each NVIDIA GPU or one entry that says why there is none. Device::cuda means the first GPU that
/// has no problem, and the ranks on one machine take such GPUs in turn. CUDA_VISIBLE_DEVICES chooses among several.
[[nodiscard]] std::vector<DeviceInfo> devices();

/// The cores that this process may use. The ranks on one machine share them out.
[[nodiscard]] int available_cores();

/// The bytes that this process may use: the least of physical memory, its control group's limit and its own limits.
[[nodiscard]] std::int64_t memory_limit();

struct CacheInfo {
  /// $WHOLESTEP_CACHE_DIR, or "wholestep" under the XDG cache folder. Empty if the environment names neither.
  std::optional<std::filesystem::path> folder;
  std::int64_t entries = 0;
  std::int64_t bytes = 0;
  /// Beyond this, the entries that were used longest ago are deleted. It is 1 GiB, or $WHOLESTEP_CACHE_MIB.
  std::int64_t most_bytes = 0;
};

[[nodiscard]] CacheInfo cache_info();
/// Deletes the cache's own files, and no others. Returns what was deleted.
CacheInfo clear_cache();

}  // namespace wholestep
