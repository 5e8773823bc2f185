#pragma once

#include <string_view>

namespace wholestep::codegen::cuda {

/// The CUDA text of the kernels of one thread by which a card follows loops and branches, and checks the outcomes of
/// solves, without the host. runtime/cuda/steering.h says what each does. They are a unit of their own, since a driver
/// before CUDA 12.3 cannot load them.
extern const std::string_view steering_unit;

}  // namespace wholestep::codegen::cuda
