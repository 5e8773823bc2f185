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

struct Kind {
  const char* suffix;
  Output witness;
};

/// In the order of Output.
constexpr auto kinds = std::to_array<Kind>({
    {"_history.nc", Output::restart},
    {"_final.npz", Output::restart},
    {"_fields.png", Output::restart},
    {"_traces.png", Output::restart},
    {"_movie.gif", Output::restart},
    {"_trace.json", Output::summary},
    {"_summary.json", Output::summary},
    {"_restart.npz", Output::restart},
    {"_gradient.npz", Output::gradient},
    {"_fit.json", Output::fit_record},
    {"_fit.npz", Output::fit_record},
    {"_fit.png", Output::fit_record},
    {"_fit_trace.json", Output::fit_record},
    {"_uq.json", Output::uq_record},
    {"_uq_trace.json", Output::uq_record},
});
static_assert(kinds.size() == static_cast<std::size_t>(Output::uq_profile_trace) + 1);

const Kind& kind_of(Output output) { return kinds.at(static_cast<std::size_t>(output)); }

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

Output witness_of(Output output) { return kind_of(output).witness; }

std::filesystem::path output_path(const std::filesystem::path& folder, const std::string& case_name, Output output) {
  return folder / (case_name + kind_of(output).suffix);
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

OutputFolder::~OutputFolder() { remove_lock_file(); }

void OutputFolder::remove_lock_file() const { unlink(lock_file_.c_str()); }

Outputs OutputFolder::existing(Outputs outputs) const {
  std::erase_if(outputs, [&](Output output) { return !has(output); });
  return outputs;
}

void OutputFolder::remove(const Outputs& outputs) const {
  for (const Output output : outputs) std::filesystem::remove(path(output));
}

}  // namespace wholestep::cli
