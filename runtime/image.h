#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/schedule.h"

namespace wholestep::runtime {

/// A compiled program as it is stored: its schedule, and its kernels as object files, cubins or PTX.
struct Image {
  ir::Schedule schedule;
  std::vector<std::string> objects;
  ir::GpuCode gpu;
};

/// As CBOR. The bytes have meaning only to the build that wrote them.
[[nodiscard]] std::string serialise(const Image& image);
[[nodiscard]] Image deserialise(std::string_view bytes);

}  // namespace wholestep::runtime
