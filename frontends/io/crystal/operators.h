#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "frontends/bloch/structure.h"

namespace wholestep::io {

/// From text such as "1/2-x, Y+0.5, -z". A decimal that is a rounded twenty-fourth, such as 0.333, is made exact.
/// gemmi reads no decimals, so this does not use it.
[[nodiscard]] std::optional<bloch::SymmetryOperator> parse_operator(std::string_view text);

[[nodiscard]] std::string operator_text(const bloch::SymmetryOperator& op);

}  // namespace wholestep::io
