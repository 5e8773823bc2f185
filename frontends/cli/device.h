#pragma once

#include <string>

namespace wholestep::cli {

struct Device {
  /// As --device spells it.
  std::string name;
  /// For people: the hardware, and whether it was chosen for them.
  std::string description;
};

/// The device for "auto", "cpu" or "cuda". One that cannot be had is an InputError.
[[nodiscard]] Device choose_device(const std::string& request);

}  // namespace wholestep::cli
