#pragma once

#include <wholestep/derivatives.h>
#include <wholestep/ops.h>

#include <limits>

#include "frontends/cpp/promotion.h"
#include "ir/outcome.h"

namespace wholestep::detail {

/// Ends the program unless the scalar `holds`; `bound` and `detail` complete the outcome. The result is true, and the
/// check is made only if the program uses it.
[[nodiscard]] inline Tensor verdict(const Tensor& holds, ir::Attempt attempt, const Operand& bound,
                                    const Operand& detail) {
  const Tensor limit = as(bound, DType::float64);
  const Tensor outcome = stack({where(holds, limit, std::numeric_limits<double>::quiet_NaN()), limit,
                                as(detail, DType::float64), literal(static_cast<int>(attempt), DType::float64)});
  return apply({.op = ir::Op::verdict}, {holds, stop_gradient(outcome)}, {})[0];
}

}  // namespace wholestep::detail
