#pragma once

#include <span>
#include <string>

#include "frontends/bloch/crystal/stereochemistry.h"

namespace wholestep::io {

/// An SVG drawing of the sites and of the atoms that these bonds join them to, seen from where they overlap least. Each
/// is the outline of its ellipsoid at 50 % probability. One whose U is not positive definite is a red square.
[[nodiscard]] std::string ellipsoid_drawing(const bloch::Structure& structure, std::span<const bloch::Dimension> bonds);

}  // namespace wholestep::io
