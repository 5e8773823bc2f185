#pragma once

#include <wholestep/machine.h>

#include <string>

namespace wholestep::cli {

/// As --device spells it.
[[nodiscard]] std::string name_of(Device device);

/// The command `devices`: each one that was found, why any is unusable, and which --device auto takes.
void show_devices();

}  // namespace wholestep::cli
