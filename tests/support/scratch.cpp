#include "tests/support/scratch.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace wholestep::testing {

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "wholestep-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

FreshCache::FreshCache() {
  if (const char* before = std::getenv("WHOLESTEP_CACHE_DIR")) before_ = before;
  create_directory(folder / "cache");
  setenv("WHOLESTEP_CACHE_DIR", (folder / "cache").c_str(), 1);
}

FreshCache::~FreshCache() { setenv("WHOLESTEP_CACHE_DIR", before_.c_str(), 1); }

std::string read_text(const std::filesystem::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw std::runtime_error("cannot read " + file.string());
  std::ostringstream text;
  text << stream.rdbuf();
  return text.str();
}

void write_text(const std::filesystem::path& file, std::string_view text) {
  std::ofstream stream(file, std::ios::binary);
  if (!(stream << text).flush()) throw std::runtime_error("cannot write " + file.string());
}

std::optional<std::filesystem::path> shared_file(std::string_view name) {
  const char* folder = std::getenv("WHOLESTEP_SHARED");
  if (folder == nullptr || *folder == '\0') {
    std::puts("SKIPPED: WHOLESTEP_SHARED does not name the folder of reference data");
    return std::nullopt;
  }
  std::filesystem::path file = std::filesystem::path(folder) / name;
  if (!exists(file)) throw std::runtime_error("WHOLESTEP_SHARED is set, but there is no " + file.string());
  return file;
}

}  // namespace wholestep::testing
