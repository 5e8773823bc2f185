#pragma once

#include "frontends/equations/problem.h"

// What can be told of terms without evaluating them. A field that is differentiated depends on its boundary values.

namespace wholestep::equations {

using Names = std::set<std::string>;

/// Calls `visit` once for each term that these are made of, and for each value that it has of `at_walls`: whether the
/// boundary conditions of a field there have a part. Constraints are not followed.
void for_each_term(const Problem& problem, const std::vector<Term>& roots,
                   const std::function<void(Term, bool at_walls)>& visit, bool from_walls = false);
[[nodiscard]] bool contains(const Problem& problem, const std::vector<Term>& roots,
                            const std::function<bool(Term)>& test);
[[nodiscard]] std::vector<Term> terms_of(const std::vector<Equation>& equations);

/// How a term depends on some fields. Constraints are followed, except on those.
class Linearity {
 public:
  struct Traits {
    /// 1 if it is linear but for a constant, and 2 for anything more.
    int degree = 0;
    /// Whether a coefficient varies in space, and whether one changes in the course of a run.
    bool is_uneven = false;
    bool is_unsteady = false;
    /// The innermost term whose degree is 2.
    Term culprit = nullptr;
  };

  Linearity(const Problem& problem, Names unknowns) : problem_(problem), unknowns_(std::move(unknowns)) {}

  Traits operator()(Term term, bool at_walls = false);
  /// Whether it depends on the time, or on a field that is not fixed.
  [[nodiscard]] bool is_changing(Term term) const;

 private:
  Traits visit(Term term, bool at_walls);
  Traits find(Term term, bool at_walls);
  Traits of_name(Term term, bool at_walls);
  [[nodiscard]] Traits scaled(Traits traits, Term coefficient) const;

  const Problem& problem_;
  Names unknowns_;
  std::map<std::pair<Term, bool>, Traits> known_;
  std::set<std::pair<Term, bool>> visited_;
  std::set<std::pair<Term, bool>> settled_;
  bool has_grown_ = false;
};

enum class Coefficients : std::uint8_t {
  /// Each mode then keeps to itself, and no constant is left in the linear part.
  uniform,
  /// They may vary in space.
  steady,
};

/// Finds in each term all that is linear in some fields.
[[nodiscard]] std::vector<Parts> split(const Problem& problem, const std::vector<Term>& terms, const Names& unknowns,
                                       Coefficients coefficients);

/// Puts the constraints in an order in which they can be solved. Throws an InputError if there is none, or if one is
/// not linear in its field.
void order_constraints(Problem& problem);

/// Closes the divergences of each equation at the walls where its field has a flux, and lets that in.
void apply_fluxes(Problem& problem);

/// Whether a constraint leaves a constant free.
[[nodiscard]] bool has_null_space(const Problem& problem, const Equation& constraint);

/// Whether the modes of the second derivatives are those of the constraint too, so that transforms solve it.
[[nodiscard]] bool is_separable(const Problem& problem, const Equation& constraint);

/// How many cells away these terms read the fields, if a second derivative reads `per_operator` away.
[[nodiscard]] int reach_of(const Problem& problem, const std::vector<Term>& terms, int per_operator);

}  // namespace wholestep::equations
