#pragma once

#include <wholestep/gpu_memory.h>

#include <mutex>

#include "ir/type.h"
#include "runtime/cuda/card_array.h"

namespace wholestep::detail {

/// The elements of a tensor on the GPU, and their copy on the host once they have been read.
struct GpuElements {
  runtime::cuda::CardArray on_card;
  mutable std::once_flag was_read;
  mutable Array on_host;

  [[nodiscard]] const Array& read(const ir::Type& type) const;
};

/// Whose elements a program is about to write. Nothing, if the card has no room for them.
[[nodiscard]] std::optional<Tensor> unfilled_on_gpu(const ir::Type& type);

}  // namespace wholestep::detail
