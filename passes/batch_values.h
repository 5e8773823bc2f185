#pragma once

#include <vector>

#include "ir/builder.h"

// Values with a first axis for the batch.

namespace wholestep::passes {

[[nodiscard]] inline Shape with_batch(Shape shape, std::int64_t size) {
  shape.insert(shape.begin(), size);
  return shape;
}

/// Gives the first axis to each value that is `wanted` to have it and does not yet.
[[nodiscard]] inline ir::Values lifted(ir::Builder& builder, ir::Values values, const ir::Mask& batched,
                                       const ir::Mask& wanted, std::int64_t size) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (wanted[i] && !batched[i])
      values[i] = builder.broadcast(values[i], with_batch(builder.type(values[i]).shape, size));
  }
  return values;
}

/// Puts axes of extent 1 behind the first, so that a batched value broadcasts against one of this rank.
[[nodiscard]] inline ir::Value aligned(ir::Builder& builder, ir::Value x, int rank) {
  Shape shape = builder.type(x).shape;
  shape.insert(shape.begin() + 1, rank - shape.size(), 1);
  return builder.reshape(x, shape);
}

}  // namespace wholestep::passes
