#pragma once

#include <string>
#include <string_view>

#include "ir/plan.h"

namespace wholestep::codegen::cuda {

/// An architecture of NVIDIA GPUs to compile for. Code depends on nothing else about a card, so a machine with no GPU
/// can compile for one that has.
struct Target {
  /// Such as 90 for sm_90.
  int capability = 0;
  ir::Machine machine;

  /// Throws an InputError that lists the known names.
  explicit Target(std::string_view architecture);

  [[nodiscard]] std::string name() const { return "sm_" + std::to_string(capability); }
};

}  // namespace wholestep::codegen::cuda
