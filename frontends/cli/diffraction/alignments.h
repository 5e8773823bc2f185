#pragma once

#include "frontends/bloch/preprocess.h"
#include "frontends/bloch/refine.h"

// Preprocessing as arrays, with a row for each rotation. Rows that are shorter than others end in NaN.

namespace wholestep::cli::diffraction {

[[nodiscard]] bloch::NamedArrays to_arrays(const bloch::Preprocessing& preprocessing);
[[nodiscard]] bloch::Preprocessing to_preprocessing(const bloch::NamedArrays& arrays);

}  // namespace wholestep::cli::diffraction
