#pragma once

#include "ir/rules.h"

// A cotangent is kept as a list of terms, each still in the shape that its value was broadcast to.

namespace wholestep::passes {

/// The terms for each value of a list.
using Cotangents = std::vector<ir::Values>;

/// total + term. A term that is zero outside one dynamic slice touches only that slice.
[[nodiscard]] ir::Value add_term(ir::Builder& builder, ir::Value total, ir::Value term);

/// The cotangent of a value of this type. Terms of one shape are added before they are reduced.
[[nodiscard]] ir::Value sum_terms(ir::Builder& builder, const ir::Values& terms, const ir::Type& type);
[[nodiscard]] ir::Values sum_each(ir::Builder& builder, const Cotangents& terms, const ir::Types& types);

[[nodiscard]] Cotangents one_each(const ir::Values& terms);
[[nodiscard]] ir::Values or_zeros(ir::Builder& builder, const ir::Tangents& cotangents, const ir::Types& types);

}  // namespace wholestep::passes
