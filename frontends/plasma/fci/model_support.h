#pragma once

#include <fmt/core.h>
#include <wholestep/ops.h>

#include "frontends/plasma/fci/geometry.h"

// What the models have in common.

namespace wholestep::plasma::fci {

/// A density that is safe to divide by.
[[nodiscard]] inline Tensor floored(const Tensor& n) { return maximum(n, 1e-30); }

inline void expect_same_grid(const Grid& model, const Grid& geometry) {
  if (model == geometry) return;
  throw InputError(fmt::format("the model's grid of {} differs from its geometry's of {} in size or in extent",
                               to_string(model.shape()), to_string(geometry.shape())));
}

}  // namespace wholestep::plasma::fci
