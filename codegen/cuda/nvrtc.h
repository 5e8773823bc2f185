#pragma once

#include <string>
#include <vector>

#include "codegen/cuda/render.h"

// NVRTC is loaded when it is first wanted. Where it is missing, these throw an InputError that says where it was
// sought.

namespace wholestep::codegen::cuda {

/// Such as "NVRTC 13.0".
[[nodiscard]] std::string nvrtc_version();

/// A cubin for each unit, compiled on up to `threads` threads. Fills in the registers and spills of each kernel.
[[nodiscard]] std::vector<std::string> compile_units(Source& source, const Target& target, int threads);

}  // namespace wholestep::codegen::cuda
