#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace wholestep::testing {

/// An empty folder that is removed, with its content, at the end of the scope.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// An empty kernel cache, for this process and its children, until the end of the scope.
class FreshCache {
 public:
  FreshCache();
  ~FreshCache();

  /// Holds the cache, as its folder `cache`.
  ScratchFolder folder;

 private:
  std::string before_;
};

[[nodiscard]] std::string read_text(const std::filesystem::path& file);
void write_text(const std::filesystem::path& file, std::string_view text);

/// A file under $WHOLESTEP_SHARED. Without that variable, the test is reported as skipped and should return.
/// With it, a file that is missing fails the test.
[[nodiscard]] std::optional<std::filesystem::path> shared_file(std::string_view name);

}  // namespace wholestep::testing
