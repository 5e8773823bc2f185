#pragma once

#include <wholestep/array.h>

#include <string>

#include "frontends/bloch/structure.h"

namespace wholestep::io {

/// The bytes of a CCP4 map in P1, from float64 values on a grid along a, b and c that covers the cell.
[[nodiscard]] std::string ccp4_map(const bloch::Cell& cell, const Array& values);

}  // namespace wholestep::io
