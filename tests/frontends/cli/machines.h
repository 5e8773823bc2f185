#pragma once

#include "tests/frontends/cli/workspace.h"

// Environments in which the command finds the stand-ins for NVIDIA's libraries, or lacks those libraries, whatever
// this machine has installed.

namespace wholestep::testing {

inline const Arguments on_cuda{"--device", "cuda"};

/// With an sm_90 card, unless `settings` of the stand-in driver say otherwise.
[[nodiscard]] Environment gpu_node(Environment settings = {});
/// With NVRTC 12 besides 13.
[[nodiscard]] Environment gpu_node_with_both_toolkits(Environment settings);
[[nodiscard]] Environment gpu_node_without_nvrtc();
/// NVRTC is under CUDA_HOME, but the library that it needs is nowhere.
[[nodiscard]] Environment gpu_node_without_builtins();
/// NVRTC, but no driver.
[[nodiscard]] Environment login_node();
/// Neither.
[[nodiscard]] Environment plain_machine();

class GpuWorkspace : public Workspace {
 public:
  explicit GpuWorkspace(const Environment& settings = {}) { set_environment(gpu_node(settings)); }
};

}  // namespace wholestep::testing
