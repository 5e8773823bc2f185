#pragma once

#include <optional>

#include "frontends/cli/deck/formula.h"

namespace wholestep::cli {

enum class Sign { any, not_negative, positive };

/// A key that holds one number, be that a literal, an expression or a default.
struct NamedNumber {
  Path key;
  Formula formula;
  /// What its readers asked of it.
  Sign sign = Sign::any;
  /// A key that is read only once, and that is this one or uses it. A study can vary the number if there is none.
  std::optional<Path> fixed_by;
  /// A key whose value has a step, at a place or a time that depends on this number.
  std::optional<Path> moves_step_in;
};

}  // namespace wholestep::cli
