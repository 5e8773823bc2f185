#pragma once

#include <map>

#include "frontends/io/crystal/block_reader.h"

// What a CIF says of its elements.

namespace wholestep::io {

/// Amounts by atomic number.
using Formula = std::map<int, double>;

/// From _chemical_formula_sum. It is empty if that is absent, or is no formula.
[[nodiscard]] Formula read_formula(const cif::BlockReader& block);

/// Of a type symbol such as Si, FE3+, OH or Wat. One that tells no element is an InputError.
[[nodiscard]] int element_of_symbol(const cif::Field& symbol, const Formula& formula);

/// Of a label such as Ca1, CaM1, OW2 or Wa1. Where it could mean two, as CA1 can, the formula must decide.
[[nodiscard]] int element_of_label(const cif::Field& label, const Formula& formula);

}  // namespace wholestep::io
