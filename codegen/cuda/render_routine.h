#pragma once

#include <string>
#include <string_view>

#include "codegen/kernel_ir.h"

namespace wholestep::codegen::cuda {

/// The helpers that routines call.
extern const std::string_view arithmetic_prelude;

[[nodiscard]] std::string_view type_name(DType dtype);
/// Exact to the bit.
[[nodiscard]] std::string literal(const Array& scalar);

/// The statements of a routine, in which the pointers slot0, slot1, ... and the integers lane, worker, tile0,
/// tile1, ... are in scope.
[[nodiscard]] std::string routine_body(const Routine& routine);

}  // namespace wholestep::codegen::cuda
