#include "frontends/cli/run/output_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <wholestep/error.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace wholestep::cli {
namespace {

/// In the order of Output.
constexpr std::array suffixes{"_history.nc", "_final.npz", "_summary.json", "_fields.png",
                              "_traces.png", "_movie.gif", "_trace.json",   "_restart.npz"};
static_assert(suffixes.size() == static_cast<std::size_t>(Output::restart) + 1);

[[noreturn]] void fail_to_write(const std::filesystem::path& folder, int cause) {
  const std::string message = fmt::format("cannot write to the folder '{}': {}", folder.string(), std::strerror(cause));
  if (cause == ENOSPC || cause == EDQUOT) throw Error(message);
  throw InputError(message);
}

bool is_same_file(const io::Descriptor& descriptor, const std::filesystem::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor.number(), &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

/// Closed if another process holds the lock.
io::Descriptor try_to_lock(const std::filesystem::path& file) {
  while (true) {
    io::Descriptor descriptor(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!descriptor.is_open()) fail_to_write(file.parent_path(), errno);
    // Some cluster file systems have no locks. Running unguarded there is better than not running.
    if (flock(descriptor.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return io::Descriptor();
    // The last holder may have removed the file since we opened it, and a lock on that would exclude nobody.
    if (is_same_file(descriptor, file)) return descriptor;
  }
}

}  // namespace

std::filesystem::path output_path(const std::filesystem::path& folder, const std::string& case_name, Output output) {
  return folder / (case_name + suffixes.at(static_cast<std::size_t>(output)));
}

OutputFolder::OutputFolder(std::filesystem::path folder, std::string case_name)
    : folder_(std::move(folder)), case_name_(std::move(case_name)), lock_file_(folder_ / ("." + case_name_ + ".lock")) {
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error) fail_to_write(folder_, error.value());
  lock_ = try_to_lock(lock_file_);
  if (!lock_.is_open()) {
    throw InputError(fmt::format("another run is writing the case '{}' in {}; wait for it, or use another --output-dir",
                                 case_name_, folder_.string()));
  }
}

OutputFolder::~OutputFolder() { unlink(lock_file_.c_str()); }

std::vector<Output> OutputFolder::existing() const {
  std::vector<Output> outputs;
  for (std::size_t i = 0; i < suffixes.size(); ++i) {
    if (const auto output = static_cast<Output>(i); has(output)) outputs.push_back(output);
  }
  return outputs;
}

void OutputFolder::remove(const std::vector<Output>& outputs) const {
  for (const Output output : outputs) std::filesystem::remove(path(output));
}

}  // namespace wholestep::cli
