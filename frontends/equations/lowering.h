#pragma once

#include "frontends/equations/problem.h"

namespace wholestep::equations {

enum class SpaceKind : std::uint8_t { spectral, grid, field_lines };

/// Puts the operators of a problem into the terms by which a space evaluates them. Along a periodic axis, a multiple of
/// the coordinate is differentiated exactly, so that it can stand for a background gradient or flow.
void lower(Problem& problem, SpaceKind space);

}  // namespace wholestep::equations
