#pragma once

#include "frontends/equations/terms.h"

// Complex values, as pairs of real terms. Nothing after this knows of them.

namespace wholestep::equations {

struct Complex {
  Term re = nullptr;
  Term im = nullptr;

  [[nodiscard]] bool is_real() const { return is_zero(im); }
};

/// What the two real fields of a complex one are called.
[[nodiscard]] inline std::string real_part_of(const std::string& name) { return name + "_real"; }
[[nodiscard]] inline std::string imaginary_part_of(const std::string& name) { return name + "_imag"; }

using RealOperation = std::function<Term(const std::vector<Term>& operands)>;

/// An operation that is linear in each of its operands.
[[nodiscard]] Complex multilinear(Terms& terms, const RealOperation& operation, const std::vector<Complex>& operands);

/// A pointwise node, of these operands in place of its own. Besides the functions of real numbers it knows abs, conj,
/// real and imag by name. Throws an InputError for one that has no meaning for a complex value.
[[nodiscard]] Complex pointwise(Terms& terms, const Node& node, const std::vector<Complex>& operands);

}  // namespace wholestep::equations
