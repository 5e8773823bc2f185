#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/bloch/crystal/symmetry.h"

// The notations for symmetry: operators as text, and the space groups of the International Tables, from gemmi.

namespace wholestep::io {

/// From text such as "1/2-x, Y+0.5, -z". A decimal that is a rounded twenty-fourth, such as 0.333, is made exact.
/// gemmi reads no decimals, so this does not use it.
[[nodiscard]] std::optional<bloch::SymmetryOperator> parse_operator(std::string_view text);

[[nodiscard]] std::string operator_text(const bloch::SymmetryOperator& op);

/// A space group on certain axes, about a certain origin.
struct Setting {
  int number = 0;
  std::string crystal_system;
  /// Hermann and Mauguin's, such as "P 1 21/n 1" or "F d -3 m :2".
  std::string name;
  std::string hall;
  std::vector<bloch::SymmetryOperator> operators;
};

/// The settings that a name or a number can stand for, the usual one first, with any
/// _space_group_IT_coordinate_system_code. Names may be short, full or old, and may end in a choice of origin (:1, :2,
/// S or Z) or of axes (H or R). The axes are left open in any case, since the cell tells them. A name that is not known
/// has none.
[[nodiscard]] std::vector<Setting> settings_named(std::string_view name, std::string_view code = {});

/// Jana writes symbols in an extended notation, which give none.
[[nodiscard]] std::optional<std::vector<bloch::SymmetryOperator>> operators_of_hall_symbol(const std::string& symbol);

/// Whether two groups are the same but for a shift of the origin. Enantiomorphs are not.
[[nodiscard]] bool differ_only_in_origin(bloch::Operators a, bloch::Operators b);

/// Whether they have as many rotations of each kind, as one group has on any axes.
[[nodiscard]] bool have_same_point_group(bloch::Operators a, bloch::Operators b);

/// The setting that has these operators. Failing that, one that differs only in its origin, which then has no Hall
/// symbol and names no origin.
[[nodiscard]] std::optional<Setting> identify(bloch::Operators operators);

}  // namespace wholestep::io
