#pragma once

#include <string_view>

#include "ir/schedule.h"

namespace wholestep::exported {

/// Loads kernels from the bytes of a shared object, without writing to any disk.
[[nodiscard]] ir::LoadedCode load_shared_object(std::string_view bytes, int kernel_count);

}  // namespace wholestep::exported
