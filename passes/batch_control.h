#pragma once

#include "ir/builder.h"

// Each takes a node whose `batched` operands have gained their first axis, though its types are still the old ones.

namespace wholestep::passes {

/// For a node with regions. Where the cases take different branches or numbers of steps, all take part in everything
/// and each keeps only its own result.
[[nodiscard]] ir::Values batch_control(ir::Builder& builder, const ir::Node& node, const ir::Mask& batched,
                                       std::int64_t size);

/// A loop over the cases, which serves for any node. All the results are batched.
[[nodiscard]] ir::Values one_case_at_a_time(ir::Builder& outer, const ir::Node& node, const ir::Mask& batched,
                                            std::int64_t size);

}  // namespace wholestep::passes
