#pragma once

#include <filesystem>
#include <vector>

#include "frontends/plasma/fci/devices/device.h"

namespace wholestep::io {

/// A G-EQDSK file, VMEC's wout, ESSOS's JSON, or MAKEGRID's coils or mgrid, told apart by content. One that is cut
/// short or damaged is an InputError, and so is an equilibrium that did not converge.
///
/// Only an mgrid file takes `currents`, which multiply the field of each group of coils as VMEC's EXTCUR does. By
/// default each group has the current that the file was made with.
[[nodiscard]] plasma::fci::MagneticDevice read_device(const std::filesystem::path& path,
                                                      const std::vector<double>& currents = {});

/// "geqdsk", "vmec" or "coils", as a deck has it.
[[nodiscard]] const char* kind_of(const plasma::fci::MagneticDevice& device);

}  // namespace wholestep::io
