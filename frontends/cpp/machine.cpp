#include <fmt/core.h>
#include <wholestep/cached.h>
#include <wholestep/machine.h>

#include <cstring>

#include "codegen/cuda/nvrtc.h"
#include "codegen/llvm/target.h"
#include "frontends/cpp/backend.h"
#include "runtime/cuda/device.h"
#include "runtime/host.h"
#include "runtime/kernel_cache.h"

namespace wholestep {
namespace {

CacheInfo survey_cache(bool remove) {
  const runtime::KernelCache cache;
  CacheInfo info{.folder = cache.folder(), .most_bytes = cache.most_bytes()};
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

std::string problem_with(const runtime::cuda::Card& card) try {
  if (!card.problem().empty()) return card.problem();
  (void)codegen::cuda::nvrtc_version(detail::target_for(card));
  return {};
} catch (const Error& error) {
  return error.what();
}

}  // namespace

std::string_view version() { return WHOLESTEP_VERSION; }

std::vector<DeviceInfo> devices() {
  const auto& host = codegen::llvm::Target::host();
  std::vector<DeviceInfo> all{
      {Device::cpu, fmt::format("{}, {}-bit vectors", host.cpu, 8 * host.machine.vector_bytes), "", memory_limit()}};
  try {
    for (const runtime::cuda::Card& card : runtime::cuda::cards()) {
      all.push_back(
          {Device::cuda, card.description(), problem_with(card), card.memory_bytes / runtime::cuda::ranks_on_card()});
    }
  } catch (const Error& error) {
    all.push_back({Device::cuda, "", error.what()});
  }
  return all;
}

int available_cores() { return runtime::available_cores(); }
std::int64_t memory_limit() { return runtime::host_memory().limit; }
CacheInfo cache_info() { return survey_cache(false); }
CacheInfo clear_cache() { return survey_cache(true); }

std::vector<double> cached(std::string_view key, const std::function<std::vector<double>()>& make) {
  const runtime::KernelCache cache;
  const std::string name = runtime::digest(fmt::format("numbers of {}: {}", version(), key));
  if (const std::optional<std::string> bytes = cache.load(name); bytes && !bytes->empty()) {
    std::vector<double> numbers(bytes->size() / sizeof(double));
    std::memcpy(numbers.data(), bytes->data(), numbers.size() * sizeof(double));
    return numbers;
  }
  std::vector<double> numbers = make();
  cache.store(name, {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)});
  return numbers;
}

}  // namespace wholestep
