#pragma once

#include <string>
#include <string_view>

#include "ir/plan.h"

namespace wholestep::codegen::cuda {

/// An architecture of NVIDIA GPUs to compile for. Code depends on nothing else about a card, so a machine with no GPU
/// can compile for one that has.
struct Target {
  /// In a second.
  struct Rates {
    double bytes = 0;
    double float32_flops = 0;
    double float64_flops = 0;
  };

  /// Such as 90 for sm_90.
  int capability = 0;
  /// The newest release of CUDA that may compile for it.
  int newest_cuda = 0;
  ir::Machine machine;
  Rates peak;

  /// Throws an InputError that lists the known names.
  explicit Target(std::string_view architecture);
  /// For a card at hand, which may be newer than any that we know.
  Target(int card_capability, std::int64_t shared_bytes, int card_cuda);

  [[nodiscard]] std::string name() const { return "sm_" + std::to_string(capability); }
};

}  // namespace wholestep::codegen::cuda
