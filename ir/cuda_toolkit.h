#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The releases of CUDA that we work with, by their major numbers, and how their libraries are found.

namespace wholestep::ir {

inline constexpr int oldest_cuda = 12;
inline constexpr int newest_cuda = 13;
/// The first with conditional nodes in graphs, as the driver numbers versions.
inline constexpr int first_steering_version = 12030;
/// The oldest cards that any of them compiles for.
inline constexpr int oldest_capability = 70;

/// CUDA 13 dropped the cards before sm_75.
[[nodiscard]] constexpr int newest_cuda_for(int capability) { return capability < 75 ? 12 : newest_cuda; }

enum class ToolkitPart : std::uint8_t { nvrtc, cublas, cusolver };

struct ToolkitLibrary {
  void* handle = nullptr;
  /// If there is none: what was sought and where, and what to do.
  std::string problem;
};

/// Opens the library of the newest release up to `newest` that is installed, or of the one that WHOLESTEP_CUDA names.
/// It may be in NVIDIA's wheel beside ours, on the library path or in CUDA_HOME.
[[nodiscard]] ToolkitLibrary open_toolkit_library(ToolkitPart part, int newest);

}  // namespace wholestep::ir
