#include <fmt/core.h>
#include <wholestep/system.h>

#include "codegen/llvm/target.h"
#include "runtime/host.h"
#include "runtime/kernel_cache.h"

namespace wholestep {
namespace {

CacheInfo survey_cache(bool remove) {
  const runtime::KernelCache cache;
  CacheInfo info{.folder = cache.folder()};
  for (const std::filesystem::path& file : cache.files()) {
    std::error_code error;
    const std::uintmax_t bytes = std::filesystem::file_size(file, error);
    // Another process may have renamed or deleted it meanwhile.
    if (error) continue;
    if (remove) std::filesystem::remove(file, error);
    if (error) throw Error(fmt::format("cannot delete {}: {}", file.string(), error.message()));
    info.entries += runtime::KernelCache::is_entry(file) ? 1 : 0;
    info.bytes += static_cast<std::int64_t>(bytes);
  }
  return info;
}

}  // namespace

std::string_view version() { return WHOLESTEP_VERSION; }

std::string cpu_description() {
  const auto& target = codegen::llvm::Target::host();
  return fmt::format("{}, {}-bit vectors", target.cpu, 8 * target.machine.vector_bytes);
}

std::int64_t memory_limit() { return runtime::memory_limit(); }
CacheInfo cache_info() { return survey_cache(false); }
CacheInfo clear_cache() { return survey_cache(true); }

}  // namespace wholestep
