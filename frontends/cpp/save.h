#pragma once

#include <wholestep/compile.h>

#include "runtime/image.h"

namespace wholestep::detail {

/// The named architecture, or else that of the device at hand. For the CPU this is the host's level of x86-64 and not
/// its model: a level has the same vectors and multiply-adds, and only features that a loader can check.
[[nodiscard]] std::string architecture_to_export(const CompileOptions& options);

/// `image` was compiled with `options`, which name an architecture.
void save_image(const std::filesystem::path& file, const ExportNames& names, const CompileOptions& options,
                runtime::Image image, const Leaves& captured);

}  // namespace wholestep::detail
