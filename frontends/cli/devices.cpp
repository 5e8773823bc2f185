#include "frontends/cli/devices.h"

#include <fmt/core.h>

#include "frontends/cli/console.h"

namespace wholestep::cli {
namespace {

std::string entry_for(const DeviceInfo& found) {
  const std::string heading =
      fmt::format("{}: {}\n", name_of(found.device), found.description.empty() ? "none" : found.description);
  return found.problem.empty() ? heading : fmt::format("{}  unusable: {}\n", heading, found.problem);
}

}  // namespace

std::string name_of(Device device) { return device == Device::cuda ? "cuda" : "cpu"; }

void show_devices() {
  Device automatic = Device::cpu;
  for (const DeviceInfo& found : devices()) {
    print(entry_for(found));
    if (found.device == Device::cuda && found.problem.empty()) automatic = Device::cuda;
  }
  const char* proviso = automatic == Device::cuda ? " for a case that fits and gains from it, and otherwise cpu" : "";
  print(fmt::format("--device auto takes {}{}\n", name_of(automatic), proviso));
}

}  // namespace wholestep::cli
