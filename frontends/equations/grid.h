#pragma once

#include "frontends/equations/instant.h"
#include "frontends/equations/line.h"

namespace wholestep::equations {

/// Terms by differences between cells. Under a derivative, a term has on each wall the value and the slope that follow
/// from those of its fields. One that lacks a condition which it needs is an InputError.
class GridInstant : public Instant {
 public:
  /// `periodic` has the axes that are so whatever the fields say.
  GridInstant(const Problem& problem, NamedTensors at, DType precision, Bits periodic = 0);

  /// The fields and sides whose conditions have been needed.
  [[nodiscard]] const std::set<std::pair<std::string, int>>& used_conditions() const { return used_; }
  [[nodiscard]] const Line& line(int axis) const { return lines_.at(axis); }
  /// Whether the modes of a field vanish at an end, and not their slopes.
  [[nodiscard]] bool is_odd(const std::string& field, int side) const;

 protected:
  [[nodiscard]] Shape shape() const override { return shape_; }
  Tensor evaluate(Term term) override;
  Tensor measure(int axis) override { return astype(line(axis).measure(problem().rank()), precision()); }
  Tensor second_derivative(int axis, const std::string& field) override;

  Tensor whole(Term term) { return broadcast_to(values(term), shape_); }
  /// These three serve the operator `user`, which messages mark.
  Tensor wall_value(Term term, int side, Term user);
  Wall wall(Term term, int side, Term user);
  /// Whether the conditions give the value of the term there, and not its slope.
  bool has_given_value(Term term, int side);

 private:
  enum class Given : std::uint8_t { nothing, value, slope };

  Given given(Term term, int side);
  Tensor wall_slope(Term term, int side, Term user);
  Tensor on_wall(Term term, int side, Term user, bool of_slope);
  Wall wall_of_name(Term term, int side, Term user);
  /// Goes into the value of a condition, or out of it.
  void change_sides();
  Tensor along_wall(const Node& node, const Tensor& layer, int side);

  void expect_usable(Term term, int axis, Term user);
  Line::Ends ends(Term term, int axis, Term user);
  Tensor face_values(Term term, int axis, Term user);
  Tensor face_slopes(Term term, int axis, Term user);
  Tensor diffusive_flux(const Node& node, int axis);
  Tensor advective_flux(const Node& node);
  /// With the advected term as `known` has it.
  Tensor on_faces_from(Term term, const Node& advection, std::map<Term, Tensor>& known);
  Tensor net(Tensor flux, const Node& node, const Line& along) const;

  Shape shape_;
  std::vector<Line> lines_;
  Bits always_periodic_;
  std::set<std::pair<std::string, int>> used_;
  std::map<std::tuple<Term, int, bool>, Tensor> on_walls_;
  std::map<std::pair<Term, int>, Given> givens_;
  std::map<std::tuple<Term, int, Bits>, Tensor> on_faces_;
  /// Within the value of a condition, a field whose own condition leads back to it is continued from within. So what is
  /// recorded there is kept apart.
  bool is_within_condition_ = false;
  struct {
    std::map<Term, Tensor> values;
    decltype(on_walls_) on_walls;
    decltype(on_faces_) on_faces;
  } other_side_;
};

class GridSpace : public Space {
 public:
  using Space::Space;

  [[nodiscard]] std::unique_ptr<Instant> instant(const NamedTensors& at) const override { return grid_instant(at); }
  [[nodiscard]] virtual std::unique_ptr<GridInstant> grid_instant(const NamedTensors& at) const;
  [[nodiscard]] Solution solve(const Equation& constraint, const NamedTensors& at, const Tensor& guess) const override;
  void prepare(const Equation& constraint, const NamedTensors& at, const CompileOptions& options) override;
  [[nodiscard]] TensorsMap precondition(const std::vector<Term>& rates, const NamedTensors& at,
                                        const Tensor& step) const override;

  enum class Solver : std::uint8_t { transforms, banded, multigrid };
  [[nodiscard]] virtual Solver solver_for(const Equation& constraint) const;

  /// Records all the equations once, and throws an InputError for a condition that is missing or has no effect.
  void check_conditions() const;

 protected:
  [[nodiscard]] virtual MultigridOptions multigrid_options(const Equation& constraint) const;
  /// Takes each field through its modes, where it is divided by 1 - step * the symbol of its rate. It is empty if
  /// there are no such modes.
  [[nodiscard]] virtual TensorsMap mean_inverse(const std::vector<Term>& rates, const NamedTensors& at,
                                                const Tensor& step) const;
  [[nodiscard]] int reach(const std::vector<Term>& terms) const;

  /// They are shared by the spaces that differ only in a geometry's shape.
  std::map<std::string, Preconditioner> cycles_;
};

}  // namespace wholestep::equations
