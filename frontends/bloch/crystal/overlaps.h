#pragma once

#include "frontends/bloch/structure.h"

namespace wholestep::bloch {

/// Atoms whose occupancies add up to more than this must be there at the same time. The margin is for occupancies that
/// were refined one by one.
inline constexpr double overfull = 1.1;

/// It is an InputError, which names them, if atoms that are there at the same time are closer than any bond is long.
void check_overlaps(const Structure& structure);

}  // namespace wholestep::bloch
