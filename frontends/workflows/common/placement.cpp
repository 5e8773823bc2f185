#include "frontends/workflows/common/placement.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cmath>

#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::workflows {
namespace {

/// To make a context, and for NVRTC, which takes longer than LLVM.
constexpr double seconds_to_start_gpu = 2;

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

/// Why the GPU cannot do the work, or nothing.
std::string objection_to(const DeviceInfo& gpu, const Workload& work) {
  if (!gpu.problem.empty()) return "no GPU is usable";
  if (work.bytes > static_cast<double>(gpu.memory_bytes)) {
    return fmt::format("the case needs about {}, and the GPU has {}", format_bytes(work.bytes),
                       format_bytes(gpu.memory_bytes));
  }
  return {};
}

Placement chosen(Placement placement, const std::string& reason) {
  placement.description += ", chosen automatically as " + reason;
  return placement;
}

Placement place_automatically(const Options& options, const Workload& work, Reporter& reporter) {
  const std::vector<DeviceInfo> found = devices();
  const DeviceInfo gpu = best_gpu(found);
  // Most machines have no card, but whoever has one expects it to be used.
  if (!gpu.problem.empty() && !gpu.description.empty()) reporter.warn("the GPU is not used: " + gpu.problem);
  // The ranks of a job must compute on one kind of device.
  std::vector<std::string> objections = from_each_rank(objection_to(gpu, work));
  std::erase(objections, "");
  Placement on_cpu = place_on(found.front(), options);
  if (!objections.empty()) return chosen(on_cpu, objections[0]);
  Placement on_gpu = place_on(gpu, options);
  const double cpu_seconds = from_lead(work.seconds(on_cpu.compile));
  const double gpu_seconds = from_lead(work.seconds(on_gpu.compile)) + seconds_to_start_gpu;
  return chosen(gpu_seconds < cpu_seconds ? on_gpu : on_cpu,
                fmt::format("the work is estimated at {} on the CPU and {} on the GPU, with its start",
                            format_duration(cpu_seconds), format_duration(gpu_seconds)));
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
