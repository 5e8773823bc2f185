#include "runtime/kernel_cache.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <random>
#include <sstream>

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

KernelCache::KernelCache() : folder_(from_environment("WHOLESTEP_CACHE_DIR")) {
  if (!folder_) folder_ = from_environment("XDG_CACHE_HOME", "wholestep");
  if (!folder_) folder_ = from_environment("HOME", ".cache/wholestep");
}

std::optional<std::string> KernelCache::load(std::string_view key) const {
  if (!folder_) return std::nullopt;
  std::ostringstream bytes;
  bytes << std::ifstream(*folder_ / fmt::format("{}{}", key, extension), std::ios::binary).rdbuf();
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
  if (!error) return;
  warn(fmt::format("cannot write to {}: {}", folder_->string(), error.message()));
  fs::remove(temporary, error);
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
