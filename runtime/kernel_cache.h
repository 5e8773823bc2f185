#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wholestep::runtime {

/// A 128-bit hash, as 32 hexadecimal digits.
[[nodiscard]] std::string digest(std::string_view bytes);

/// Compiled programs on disk, one file each.
///
/// An entry appears by rename and carries a checksum of its key and its content. No lock is ever taken: processes that
/// race write the same bytes, and one that is killed leaves at most a stray temporary file. A damaged entry is a miss.
/// A folder that cannot be written costs one warning per process and nothing else.
///
/// An entry's time of access is that of its last use, and the oldest go when the cache outgrows its bound. A
/// process that is reading one keeps it until it has finished.
class KernelCache {
 public:
  /// In $WHOLESTEP_CACHE_DIR, $XDG_CACHE_HOME/wholestep or $HOME/.cache/wholestep, or nowhere if none is set.
  KernelCache();

  [[nodiscard]] const std::optional<std::filesystem::path>& folder() const { return folder_; }
  /// From $WHOLESTEP_CACHE_MIB, which is an InputError unless it is a positive number.
  [[nodiscard]] std::int64_t most_bytes() const { return most_bytes_; }

  /// A key is a digest.
  [[nodiscard]] std::optional<std::string> load(std::string_view key) const;
  void store(std::string_view key, std::string_view content) const;

  /// The entries and stray temporary files. Other files in the folder are not ours.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] static bool is_entry(const std::filesystem::path& file);

 private:
  /// Deletes the files that were used longest ago until the rest fit, but never `spared`.
  void shrink_to(std::int64_t bytes, const std::filesystem::path& spared) const;

  std::optional<std::filesystem::path> folder_;
  std::int64_t most_bytes_;
};

}  // namespace wholestep::runtime
