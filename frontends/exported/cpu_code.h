#pragma once

// What it takes to run an export on this processor.

#include <string_view>

#include "ir/schedule.h"

namespace wholestep::exported {

/// Whether this processor has an extension, by LLVM's name for it, and the system lets it be used. False for any name
/// that is not known here, so that nothing unchecked is relied on.
[[nodiscard]] bool processor_has(std::string_view feature);

/// Loads kernels from the bytes of a shared object, without writing to any disk.
[[nodiscard]] ir::LoadedCode load_shared_object(std::string_view bytes, int kernel_count);

}  // namespace wholestep::exported
