#pragma once

#include "frontends/equations/field_lines.h"
#include "frontends/equations/lowering.h"

// Equations that were written as text, as a System.

namespace wholestep::equations {

struct WrittenSystem {
  System system;
  /// How each constraint is solved, in words.
  std::vector<std::string> notes;
  /// Whether the rates can become far stiffer than they are at the start, as reactions and nonlinear diffusion do.
  bool may_stiffen = false;
  /// Whether they have limited fluxes, whose bounds only `ssprk3` keeps.
  bool is_limited = false;
  /// Throws an InputError for a boundary condition that is missing or has no effect.
  std::function<void()> check = [] {};
};

/// The lines are for that kind of space alone. A constraint that cannot be solved is an InputError, now or when the
/// equations are made for a run.
[[nodiscard]] WrittenSystem system_of(Problem written, SpaceKind kind, const FieldLines& lines = {});

}  // namespace wholestep::equations
