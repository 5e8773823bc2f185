#include "frontends/cli/run/folder_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <wholestep/error.h>

#include <cerrno>
#include <cstring>

#include "frontends/cli/agreement.h"

namespace wholestep::cli {
namespace {

[[noreturn]] void fail_to_write(const std::filesystem::path& folder, int cause) {
  const std::string message = fmt::format("cannot write to the folder '{}': {}", folder.string(), std::strerror(cause));
  if (cause == ENOSPC || cause == EDQUOT) throw Error(message);
  throw InputError(message + "; choose another with --output-dir");
}

bool is_same_file(const io::Descriptor& descriptor, const std::filesystem::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor.number(), &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

/// Closed if another process holds the lock.
io::Descriptor try_to_lock(const std::filesystem::path& file) {
  while (true) {
    io::Descriptor descriptor(open(file.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!descriptor.is_open()) fail_to_write(file.parent_path(), errno);
    // Some cluster file systems have no locks. Running unguarded there is better than not running.
    if (flock(descriptor.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return io::Descriptor();
    // The last holder may have removed the file since we opened it, and a lock on that would exclude nobody.
    if (is_same_file(descriptor, file)) return descriptor;
  }
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder, const std::string& case_name)
    : file_(folder / ("." + case_name + ".lock")) {
  on_lead([&] {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) fail_to_write(folder, error.value());
    descriptor_ = try_to_lock(file_);
    if (descriptor_.is_open()) return;
    throw InputError(fmt::format("another run is writing the case '{}' in {}; wait for it, or use another --output-dir",
                                 case_name, folder.string()));
  });
}

void FolderLock::remove_file() const {
  if (descriptor_.is_open()) unlink(file_.c_str());
}

}  // namespace wholestep::cli
