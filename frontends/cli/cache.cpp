#include "frontends/cli/cache.h"

#include <fmt/core.h>
#include <wholestep/machine.h>

#include "frontends/cli/console.h"

namespace wholestep::cli {
namespace {

std::string folder_line(const CacheInfo& cache) {
  return fmt::format("folder: {}\n", cache.folder ? cache.folder->string() : "none; set WHOLESTEP_CACHE_DIR or HOME");
}

}  // namespace

void show_cache() {
  const CacheInfo cache = cache_info();
  print(fmt::format("{}entries: {}\nsize: {}\nlimit: {}\n", folder_line(cache), cache.entries,
                    format_bytes(cache.bytes), format_bytes(cache.most_bytes)));
}

void empty_cache() {
  const CacheInfo removed = clear_cache();
  print(fmt::format("{}removed: {}\nfreed: {}\n", folder_line(removed), removed.entries, format_bytes(removed.bytes)));
}

}  // namespace wholestep::cli
