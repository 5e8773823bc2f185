#include "frontends/workflows/common/claim.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <wholestep/error.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "frontends/workflows/common/ranks.h"

namespace wholestep::workflows {
namespace {

Assessment assessment_of(const FileGroup& group) try { return group.examine(); } catch (const InputError& error) {
  return {Standing::foreign, fmt::format("their case is unknown, because {}", error.what())};
}

std::filesystem::path make_numbered_folder(const std::filesystem::path& stem) {
  for (int number = 1;; ++number) {
    const std::filesystem::path folder = stem.string() + std::to_string(number);
    if (!exists(symlink_status(folder)) && create_directory(folder)) return folder;
  }
}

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

bool same_place(const std::filesystem::path& a, const std::filesystem::path& b) {
  const auto place = [](const std::filesystem::path& path) {
    std::error_code error;
    const std::filesystem::path resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
    return error ? path : resolved;
  };
  return place(a) == place(b);
}

void expect_inputs_kept(const std::vector<InputFile>& inputs, const Paths& outputs) {
  for (const auto& [input, role] : inputs) {
    for (const std::filesystem::path& output : outputs) {
      if (!same_place(input, output)) continue;
      throw InputError(
          fmt::format("this would replace the input {}: it is also {}\n"
                      "copy it elsewhere, or send the results to another place, as --output-dir does",
                      output.string(), role));
    }
  }
}

Claim::Claim(const Terms& terms) : shelf_(terms.shelf) {
  on_lead([&] {
    for (const FileGroup& group : terms.groups) expect_inputs_kept(terms.inputs, group.files);
    if (terms.overwrite) return;
    for (const FileGroup& group : terms.groups) {
      const Standing standing = hear(group);
      if (&group == &terms.groups.front()) standing_ = standing;
    }
  });
  standing_ = from_lead(standing_);
}

Standing Claim::hear(const FileGroup& group) {
  Paths present = group.files;
  std::erase_if(present, [](const std::filesystem::path& file) { return !exists(file); });
  if (present.empty()) return Standing::free;
  const auto [standing, reason] = assessment_of(group);
  if (standing == Standing::foreign) {
    throw InputError(
        fmt::format("this would replace results such as {}, and {}\n"
                    "use another --output-dir to keep them, or --overwrite to replace them",
                    present.front().string(), reason));
  }
  if (standing == Standing::superseded) to_move_.insert(to_move_.end(), present.begin(), present.end());
  return standing;
}

void Claim::make_way(const Observer& observer) {
  if (to_move_.empty() && to_copy_.empty()) return;
  const std::filesystem::path folder = make_numbered_folder(shelf_);
  for (const std::filesystem::path& file : std::exchange(to_copy_, {})) copy_file(file, folder / file.filename());
  for (const std::filesystem::path& file : std::exchange(to_move_, {})) rename(file, folder / file.filename());
  observer.note("the earlier results are kept in " + folder.string());
}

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

}  // namespace wholestep::workflows
