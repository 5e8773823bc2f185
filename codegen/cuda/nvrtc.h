#pragma once

#include <string>
#include <vector>

#include "codegen/cuda/render.h"

// NVRTC is loaded when it is first wanted: the newest that is installed and can serve the target. Where there is none,
// these throw an InputError that says where it was sought.

namespace wholestep::codegen::cuda {

/// Such as "NVRTC 13.0".
[[nodiscard]] std::string nvrtc_version(const Target& target);

struct Compiled {
  std::vector<std::string> objects;
  ir::GpuCode code;
};

/// An object for each unit, compiled on up to `threads` threads, with the registers and spills of each kernel. A card
/// that is newer than NVRTC gets PTX, for its driver to finish. With `steers`, the kernels that steer are added, unless
/// NVRTC is too old for them.
[[nodiscard]] Compiled compile_units(Source source, const Target& target, bool steers, int threads);

}  // namespace wholestep::codegen::cuda
