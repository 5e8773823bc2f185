#include "frontends/cli/placement.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>

#include "frontends/cli/console.h"
#include "frontends/cli/devices.h"

namespace wholestep::cli {
namespace {

Placement place_on(const DeviceInfo& found, const CommonOptions& options) {
  Placement placement{options.compile, name_of(found.device)};
  placement.compile.device = found.device;
  if (!found.description.empty()) placement.description += fmt::format(" ({})", found.description);
  if (!options.compile.architecture.empty()) placement.description += ", code for " + options.compile.architecture;
  return placement;
}

/// The one that the library would use, or else the first with its problem.
DeviceInfo best_gpu(std::vector<DeviceInfo> found) {
  std::erase_if(found, [](const DeviceInfo& info) { return info.device != Device::cuda; });
  const auto usable = std::ranges::find(found, "", &DeviceInfo::problem);
  return usable != found.end() ? *usable : found.at(0);
}

Placement place_automatically(const CommonOptions& options) {
  const std::vector<DeviceInfo> found = devices();
  const DeviceInfo gpu = best_gpu(found);
  const bool usable = gpu.problem.empty();
  // Most machines have no card, but whoever has one expects it to be used.
  if (!usable && !gpu.description.empty()) warn("the GPU is not used: " + gpu.problem);
  Placement placement = place_on(usable ? gpu : found.front(), options);
  placement.description += usable ? ", chosen automatically" : ", chosen automatically as no GPU is usable";
  return placement;
}

Device device_of_architecture(const CommonOptions& options) {
  const std::string& name = options.compile.architecture;
  if (!name.starts_with("sm_") && !name.starts_with("x86-64")) {
    throw InputError(
        fmt::format("--arch cannot be '{}'; it takes a GPU's, such as sm_90, or a CPU's, such as x86-64-v3", name));
  }
  const Device device = name.starts_with("sm_") ? Device::cuda : Device::cpu;
  if (options.device == "auto" || options.device == name_of(device)) return device;
  throw InputError(fmt::format("--arch {} is for --device {}, not {}", name, name_of(device), options.device));
}

}  // namespace

std::string Placement::device_name() const { return name_of(compile.device); }

std::string Placement::running_with(int threads) const {
  return compile.device == Device::cpu ? description + "; " + counted(threads, "thread") : description;
}

Placement place_to_run(const CommonOptions& options) {
  const bool named = !options.compile.architecture.empty();
  if (!named && options.device == "auto") return place_automatically(options);
  // A survey starts the NVIDIA driver, which is slow, and which may be what the user is avoiding.
  if (named ? device_of_architecture(options) == Device::cpu : options.device == "cpu") {
    return place_on({Device::cpu}, options);
  }
  const DeviceInfo gpu = best_gpu(devices());
  if (!gpu.problem.empty()) throw InputError("cannot compute on cuda: " + gpu.problem);
  return place_on(gpu, options);
}

Placement place_to_compile(const CommonOptions& options) {
  if (options.compile.architecture.empty()) return place_to_run(options);
  return place_on({device_of_architecture(options)}, options);
}

}  // namespace wholestep::cli
