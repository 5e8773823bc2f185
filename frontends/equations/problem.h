#pragma once

#include <array>
#include <optional>
#include <set>

#include "frontends/equations/terms.h"

namespace wholestep::equations {

/// What holds for a field on one side of the domain. Slopes are outward.
struct Condition {
  enum class Kind : std::uint8_t {
    periodic,
    dirichlet,
    neumann,
    /// a f + b slope = value
    robin,
    /// What enters through a unit of the wall, by all the divergences in the field's equation together.
    flux,
    /// The field is continued from within.
    free,
  };

  Kind kind = Kind::free;
  Term value = nullptr;
  Term a = nullptr;
  Term b = nullptr;
  /// Where the deck gives it, to start messages with.
  std::string context;

  [[nodiscard]] bool fixes_level() const { return kind == Kind::dirichlet || (kind == Kind::robin && !is_zero(a)); }
  /// Those that are not null.
  [[nodiscard]] std::vector<Term> terms() const;
};

using Conditions = std::array<std::optional<Condition>, 6>;

/// The rate of a field, the residual of the constraint on one, or a diagnostic.
struct Equation {
  std::string name;
  Term term = nullptr;
  Place place;
};

/// A term as a sum of two.
struct Parts {
  Term linear = nullptr;
  Term rest = nullptr;
};

/// Equations as they were written, on axes that are called x, y and z.
struct Problem {
  std::shared_ptr<Terms> terms;
  std::string title;
  std::vector<Axis> axes;
  /// Of the differences.
  int order = 2;
  /// For the constraints that take iterations.
  SolveOptions solve;
  std::vector<std::string> parameters;
  std::vector<Equation> rates;
  /// Of each rate. They are found when a system is made.
  std::vector<Parts> parts;
  std::vector<std::string> fixed_fields;
  std::vector<Equation> constraints;
  std::vector<Equation> diagnostics;
  /// Of fields, and of terms that are named.
  std::map<std::string, Conditions> boundaries;

  [[nodiscard]] int rank() const { return static_cast<int>(axes.size()); }
  [[nodiscard]] const Condition* condition(const std::string& name, int side) const;
  [[nodiscard]] const Equation* constraint_on(const std::string& name) const;
  [[nodiscard]] bool is_fixed(const std::string& name) const;
  /// The axes along which any field is.
  [[nodiscard]] Bits periodic_axes() const;
};

}  // namespace wholestep::equations
