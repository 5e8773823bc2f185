#pragma once

#include <limits>

#include "ir/builder.h"

namespace wholestep::passes {

struct IntegerRange {
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
};

/// Bounds on every element of an integer value, from the last few ops that made it: i % 8 is from 0 to 7, whatever i
/// is.
[[nodiscard]] IntegerRange integer_range(const ir::Builder& builder, ir::Value value);

}  // namespace wholestep::passes
