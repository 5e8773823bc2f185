#include "runtime/kernel_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wholestep/error.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <mutex>
#include <random>
#include <sstream>

#include "runtime/world.h"

namespace wholestep::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digest_length = 32;
constexpr std::string_view extension = ".kernels";

std::optional<fs::path> from_environment(const char* variable, const fs::path& below = {}) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return below.empty() ? fs::path(value) : value / below;
}

std::int64_t bound_from_environment() {
  const std::string text = from_environment("WHOLESTEP_CACHE_MIB").value_or("1024");
  double mebibytes = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, mebibytes).ptr == end && mebibytes > 0) {
    return static_cast<std::int64_t>(std::min(mebibytes * 0x1p20, 0x1p62));
  }
  throw InputError(fmt::format("WHOLESTEP_CACHE_MIB cannot be '{}'; it takes a positive number, such as 4096", text));
}

/// A survey of a large cache is slow on a shared file system. So a process makes one at its first entry and then each
/// time that it has written `slack` bytes, and one rank makes it for a machine.
bool survey_is_due(std::int64_t written, std::int64_t slack) {
  static std::atomic<std::int64_t> since_survey = std::int64_t{1} << 62;
  const Process& process = this_process();
  since_survey += written * process.ranks_on_machine;
  if (process.index_on_machine != 0 || since_survey < slack) return false;
  since_survey = 0;
  return true;
}

std::string checksum(std::string_view key, std::string_view content) { return digest(digest(content).append(key)); }

void warn(std::string_view cause) {
  static std::once_flag once;
  std::call_once(once,
                 [&] { fmt::print(stderr, "warning: compiled code will not be kept for later runs: {}\n", cause); });
}

}  // namespace

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

KernelCache::KernelCache() : folder_(from_environment("WHOLESTEP_CACHE_DIR")), most_bytes_(bound_from_environment()) {
  if (!folder_) folder_ = from_environment("XDG_CACHE_HOME", "wholestep");
  if (!folder_) folder_ = from_environment("HOME", ".cache/wholestep");
}

std::optional<std::string> KernelCache::load(std::string_view key) const {
  if (!folder_) return std::nullopt;
  const fs::path file = *folder_ / fmt::format("{}{}", key, extension);
  // A mount may leave the time of access as it is on reading. If this fails too, the entry can still be read.
  constexpr std::array<timespec, 2> accessed_now{{{0, UTIME_NOW}, {0, UTIME_OMIT}}};
  utimensat(AT_FDCWD, file.c_str(), accessed_now.data(), 0);
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string_view entry = bytes.view();
  if (entry.size() < digest_length) return std::nullopt;
  const std::string_view content = entry.substr(digest_length);
  return entry.starts_with(checksum(key, content)) ? std::optional(std::string(content)) : std::nullopt;
}

// Nothing is synced to disk: an entry that a power cut damages fails its checksum and is rebuilt.
void KernelCache::store(std::string_view key, std::string_view content) const {
  if (!folder_) return warn("set WHOLESTEP_CACHE_DIR or HOME");
  const fs::path entry = *folder_ / fmt::format("{}{}", key, extension);
  std::random_device random;
  const fs::path temporary = fmt::format("{}.{:08x}{:08x}", entry.string(), random(), random());

  std::error_code error;
  fs::create_directories(*folder_, error);
  if (!error) {
    std::ofstream stream(temporary, std::ios::binary);
    stream << checksum(key, content) << content;
    stream.close();
    if (!stream) error = {errno != 0 ? errno : EIO, std::generic_category()};
  }
  if (!error) fs::rename(temporary, entry, error);
  if (error) {
    warn(fmt::format("cannot write to {}: {}", folder_->string(), error.message()));
    fs::remove(temporary, error);
  }
  const std::int64_t slack = most_bytes_ / 16;
  if (survey_is_due(std::ssize(content) + std::int64_t{digest_length}, slack)) shrink_to(most_bytes_ - slack, entry);
}

// Other processes may be adding and deleting too, so no failure here means anything.
void KernelCache::shrink_to(std::int64_t bytes, const fs::path& spared) const {
  struct File {
    double seconds_unused;
    std::int64_t bytes;
    fs::path path;
  };
  constexpr double seconds_to_write = 3600;
  const auto now = static_cast<double>(std::time(nullptr));
  std::vector<File> found;
  for (const fs::path& path : files()) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) continue;
    const double unused = now - static_cast<double>(status.st_atim.tv_sec) - 1e-9 * status.st_atim.tv_nsec;
    // A recent temporary file is about to be renamed.
    if (path == spared || (!is_entry(path) && unused < seconds_to_write)) {
      bytes -= status.st_size;
    } else {
      found.push_back({unused, status.st_size, path});
    }
  }
  std::ranges::sort(found, {}, &File::seconds_unused);
  for (const File& file : found) {
    bytes -= file.bytes;
    if (bytes < 0) unlink(file.path.c_str());
  }
}

std::vector<fs::path> KernelCache::files() const {
  std::vector<fs::path> ours;
  std::error_code missing;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_.value_or(""), missing)) {
    const std::string name = file.path().filename();
    if (name.find_first_not_of("0123456789abcdef") == digest_length &&
        name.substr(digest_length).starts_with(extension)) {
      ours.push_back(file);
    }
  }
  return ours;
}

bool KernelCache::is_entry(const fs::path& file) { return file.extension() == extension; }

}  // namespace wholestep::runtime
