#include "frontends/workflows/common/placement.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cmath>

#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::workflows {
namespace {

/// Up to here, a GPU's step is all the latency of its launches, and the CPU's costs about as little.
constexpr double most_elements_for_cpu = 128 * 128;

Placement place_on(const DeviceInfo& found, const Options& options) {
  Placement placement{{.threads = options.threads,
                       .profile = options.profile,
                       .checkpoint_bytes = options.memory,
                       .device = found.device,
                       .architecture = options.arch},
                      name_of(found.device)};
  if (!found.description.empty()) placement.description += fmt::format(" ({})", found.description);
  if (!options.arch.empty()) placement.description += ", code for " + options.arch;
  return placement;
}

/// The one that the library would use, or else the first with its problem.
DeviceInfo best_gpu(std::vector<DeviceInfo> found) {
  std::erase_if(found, [](const DeviceInfo& info) { return info.device != Device::cuda; });
  const auto usable = std::ranges::find(found, "", &DeviceInfo::problem);
  return usable != found.end() ? *usable : found.at(0);
}

/// Why the CPU should do the work, or nothing.
std::string objection_to(const DeviceInfo& gpu, const Workload& work) {
  if (!gpu.problem.empty()) return "no GPU is usable";
  if (work.elements <= most_elements_for_cpu) return fmt::format("{} are too few to gain from the GPU", work.size);
  if (work.iterates) return "each step iterates to a tolerance, which is slower on the GPU";
  if (work.bytes > static_cast<double>(gpu.memory_bytes)) {
    return fmt::format("the case needs about {}, and the GPU has {}", format_bytes(work.bytes),
                       format_bytes(gpu.memory_bytes));
  }
  return {};
}

Placement place_automatically(const Options& options, const Workload& work, Reporter& reporter) {
  const std::vector<DeviceInfo> found = devices();
  const DeviceInfo gpu = best_gpu(found);
  // Most machines have no card, but whoever has one expects it to be used.
  if (!gpu.problem.empty() && !gpu.description.empty()) reporter.warn("the GPU is not used: " + gpu.problem);
  // The ranks of a job must compute on one kind of device.
  std::vector<std::string> objections = from_each_rank(objection_to(gpu, work));
  std::erase(objections, "");
  Placement placement = place_on(objections.empty() ? gpu : found.front(), options);
  placement.description += objections.empty() ? ", chosen automatically" : ", chosen automatically as " + objections[0];
  return placement;
}

Device device_of_architecture(const Options& options) {
  const std::string& name = options.arch;
  if (!name.starts_with("sm_") && !name.starts_with("x86-64")) {
    throw InputError(
        fmt::format("--arch cannot be '{}'; it takes a GPU's, such as sm_90, or a CPU's, such as x86-64-v3", name));
  }
  const Device device = name.starts_with("sm_") ? Device::cuda : Device::cpu;
  if (options.device.value_or(device) == device) return device;
  throw InputError(
      fmt::format("--arch {} is for --device {}, not {}", name, name_of(device), name_of(*options.device)));
}

}  // namespace

std::string Placement::running_with(int threads) const {
  return compile.device == Device::cpu ? description + "; " + counted(threads, "thread") : description;
}

Placement place_to_run(const Options& options, const Workload& work, Reporter& reporter) {
  const bool named = !options.arch.empty();
  if (!named && !options.device) return place_automatically(options, work, reporter);
  // A survey starts the NVIDIA driver, which is slow, and which may be what the user is avoiding.
  if ((named ? device_of_architecture(options) : *options.device) == Device::cpu)
    return place_on({Device::cpu}, options);
  const DeviceInfo gpu = best_gpu(devices());
  if (!gpu.problem.empty()) throw InputError("cannot compute on cuda: " + gpu.problem);
  return place_on(gpu, options);
}

Placement place_to_compile(const Options& options, const Workload& work, Reporter& reporter) {
  if (options.arch.empty()) return place_to_run(options, work, reporter);
  return place_on({device_of_architecture(options)}, options);
}

void expect_between(std::string_view flag, std::optional<double> value, double lowest, double highest) {
  if (!value || (*value >= lowest && *value <= highest)) return;
  throw InputError(fmt::format("{}: {:g} is not from {:g} to {:g}", flag, *value, lowest, highest));
}

void expect_valid(const Options& options) {
  constexpr int max_threads = 1024;
  if (options.overwrite && options.resume) throw InputError("--resume excludes --overwrite");
  expect_between("--threads", options.threads, 0, max_threads);
  if (options.memory < 0) throw InputError("--memory cannot be negative");
  for (const std::int64_t count : options.ranks) expect_between("--ranks", count, 1, std::numeric_limits<int>::max());
}

}  // namespace wholestep::workflows
