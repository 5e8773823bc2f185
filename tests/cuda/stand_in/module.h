#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/cuda/stand_in/kernel_interface.h"

namespace wholestep::stand_in {

struct Kernel {
  std::string name;
  unsigned most_threads;
  bool may_wait;                             ///< Its module has a barrier or a shuffle.
  std::shared_ptr<const KernelEntry> entry;  ///< Keeps the code loaded.
  unsigned most_shared_bytes = 48 << 10;
  unsigned launches = 0;
};

/// Compiles CUDA text with the host's compiler and loads it. Compiled text is kept in the temporary folder.
[[nodiscard]] std::vector<Kernel> load_kernels(const std::string& source);

}  // namespace wholestep::stand_in
