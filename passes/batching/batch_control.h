#pragma once

// Values with a first axis for the batch, and the nodes whose batches need loops or branches.

#include <vector>

#include "ir/builder.h"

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

// Each of these takes a node whose `batched` operands have gained their first axis, though its types are the old ones.

/// For a node with regions. Where the cases take different branches or numbers of steps, all take part in everything
/// and each keeps only its own result.
[[nodiscard]] ir::Values batch_control(ir::Builder& builder, const ir::Node& node, const ir::Mask& batched,
                                       std::int64_t size);

/// A loop over the cases, which serves for any node. All the results are batched.
[[nodiscard]] ir::Values one_case_at_a_time(ir::Builder& outer, const ir::Node& node, const ir::Mask& batched,
                                            std::int64_t size);

}  // namespace wholestep::passes
