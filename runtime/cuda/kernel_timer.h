#pragma once

#include <vector>

#include "runtime/cuda/device.h"
#include "runtime/profile.h"

namespace wholestep::runtime::cuda {

/// Times launches with pairs of CUDA events. The host waits only when the events run out.
class KernelTimer {
 public:
  KernelTimer(Profile& profile, Handle stream);

  void begin(int launch);
  void end();
  /// Waits for the stream, and enters what has been timed in the profile.
  void collect();

 private:
  void record(std::size_t event) const;

  Profile& profile_;
  Handle stream_;
  std::vector<Owned> events_;
  std::vector<int> launches_;
  /// On the host's clock, when the first event was recorded.
  double start_ = 0;
};

}  // namespace wholestep::runtime::cuda
