#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "frontends/io/descriptor.h"

namespace wholestep::io {

/// The whole content of a file. Throws InputError if it is missing, unreadable or a folder.
[[nodiscard]] std::string read_file(const std::filesystem::path& path);

/// The first `count` bytes of a file, or all of a shorter one. It fails as `read_file` does.
[[nodiscard]] std::string read_start(const std::filesystem::path& path, std::size_t count);

/// The bytes of a file, or of an entry in one. `read` gives all that it is asked for, or throws an InputError.
struct ByteSource {
  std::int64_t size = 0;
  std::function<std::string(std::int64_t offset, std::int64_t count)> read;
};

/// It fails as `read_file` does. The source keeps the file open.
[[nodiscard]] ByteSource open_file(const std::filesystem::path& path);

/// Creates or replaces a file in one step, as AtomicFile does. Its folder must exist.
void write_file(const std::filesystem::path& path, std::string_view content);

/// A file that appears under its name only once it is whole and on the disk. Until `commit` returns, a crash or a full
/// disk leaves any earlier file of that name as it was. Failures throw Error, naming the file and the cause.
///
/// The bytes gather in a hidden file beside the target. That file always has the same name, so what a killed process
/// leaves is taken over by the next write, and it is locked, so two writers of one target take turns.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path target);
  /// Discards what was not committed.
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void append(std::string_view bytes);
  /// For a format that goes back to fill in a header: moves the place where `append` writes, as lseek does.
  std::int64_t seek(std::int64_t offset, int whence);
  void commit();

 private:
  void discard();
  [[noreturn]] void fail();

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  Descriptor descriptor_;  // Open, and locked, until the file is committed or discarded.
};

}  // namespace wholestep::io
