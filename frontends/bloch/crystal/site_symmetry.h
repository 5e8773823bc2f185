#pragma once

#include <vector>

#include "frontends/bloch/crystal/symmetry.h"

// What its own symmetry leaves free of a site.

namespace wholestep::bloch {

/// A component of U that is free, and all six when it is 1 and the other free ones are 0.
struct FreeComponent {
  int component = 0;
  Displacements u{};
};

/// Of 11, 22, 33, 12, 13 and 23, the earliest that can be free.
[[nodiscard]] std::vector<FreeComponent> free_components(const Cell& cell, Operators stabiliser);

/// The mean of R U* R' over the operators.
[[nodiscard]] Matrix3 symmetrised(Operators stabiliser, const Matrix3& u_star);

/// Columns of `projector` that are independent of each other and of the columns of `excluded`. Those that most move
/// their own coordinate come first.
[[nodiscard]] std::vector<int> independent_axes(const Matrix3& projector, const Matrix3& excluded);

}  // namespace wholestep::bloch
