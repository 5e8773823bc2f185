#include "frontends/io/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "frontends/io/failure.h"

namespace wholestep::io {
namespace {

template <class Call>
auto retry_if_interrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

bool is_at(const Descriptor& file, const std::filesystem::path& path) {
  struct stat opened{};
  struct stat named{};
  return ::fstat(file.number(), &opened) == 0 && ::stat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

/// Opens a file once no other writer has it. On failure the result is not open and `errno` tells why.
Descriptor open_exclusively(const std::filesystem::path& path) {
  while (true) {
    Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file.is_open()) return file;
    // Some cluster file systems have no locks. A lone writer is safe without one.
    if (retry_if_interrupted([&] { return ::flock(file.number(), LOCK_EX); }) != 0) return file;
    // The writer that we waited for has renamed or removed the file that we opened.
    if (is_at(file, path)) return file;
  }
}

/// A rename is on the disk only once its folder is.
void sync_folder_of(const std::filesystem::path& path) {
  const std::filesystem::path name = path.has_parent_path() ? path.parent_path() : ".";
  const Descriptor folder(::open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Folders that cannot be listed, and some file systems, do not allow this. The file is whole all the same.
  if (!folder.is_open() || ::fsync(folder.number()) == 0 || errno == EINVAL) return;
  fail_to_write(path, describe_errno(errno));
}

}  // namespace

std::string read_start(const std::filesystem::path& path, std::size_t count) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) fail_to_read(path, describe_errno(errno));
  std::string content;
  std::array<char, 1 << 16> block{};
  while (content.size() < count) {
    const std::size_t wanted = std::min(block.size(), count - content.size());
    const ssize_t received = retry_if_interrupted([&] { return ::read(file.number(), block.data(), wanted); });
    if (received < 0) fail_to_read(path, describe_errno(errno));
    if (received == 0) break;
    content.append(block.data(), received);
  }
  return content;
}

std::string read_file(const std::filesystem::path& path) { return read_start(path, std::string::npos); }

ByteSource open_file(const std::filesystem::path& path) {
  const auto file = std::make_shared<const Descriptor>(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file->is_open() || ::fstat(file->number(), &status) != 0) fail_to_read(path, describe_errno(errno));
  const auto read = [file, path](std::int64_t offset, std::int64_t count) {
    std::string bytes(count, '\0');
    for (std::int64_t done = 0; done < count;) {
      const ssize_t received =
          retry_if_interrupted([&] { return ::pread(file->number(), &bytes[done], count - done, offset + done); });
      if (received <= 0) fail_to_read(path, received < 0 ? describe_errno(errno) : "it shrank while it was being read");
      done += received;
    }
    return bytes;
  };
  return {status.st_size, read};
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  AtomicFile file(path);
  file.append(content);
  file.commit();
}

AtomicFile::AtomicFile(std::filesystem::path target)
    : target_(std::move(target)),
      temporary_(target_.parent_path() / ("." + target_.filename().string() + ".partial")),
      descriptor_(open_exclusively(temporary_)) {
  if (!descriptor_.is_open() || ::ftruncate(descriptor_.number(), 0) != 0) fail();
}

AtomicFile::~AtomicFile() { discard(); }

void AtomicFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written =
        retry_if_interrupted([&] { return ::write(descriptor_.number(), bytes.data(), bytes.size()); });
    if (written < 0) fail();
    bytes.remove_prefix(written);
  }
}

std::int64_t AtomicFile::seek(std::int64_t offset, int whence) {
  const off_t position = ::lseek(descriptor_.number(), offset, whence);
  if (position < 0) fail();
  return position;
}

void AtomicFile::commit() {
  // Closing gives up the lock, so it has to follow the rename. Any error that it could report, fsync already has.
  if (::fsync(descriptor_.number()) != 0 || ::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  descriptor_ = Descriptor();
  sync_folder_of(target_);
}

void AtomicFile::discard() {
  if (descriptor_.is_open()) ::unlink(temporary_.c_str());
  descriptor_ = Descriptor();
}

void AtomicFile::fail() {
  const int cause = errno;
  discard();  // At once, so that a caller who carries on cannot commit a file with a hole in it.
  fail_to_write(target_, describe_errno(cause));
}

}  // namespace wholestep::io
