#pragma once

#include "frontends/equations/analysis.h"

namespace wholestep::equations {

/// Records terms at one state of the fields, each once. It must not outlive the loop or the derivative that it is made
/// in.
class Instant {
 public:
  Instant(const Problem& problem, NamedTensors at, DType precision)
      : problem_(problem), at_(std::move(at)), precision_(precision) {}
  virtual ~Instant() = default;
  Instant(const Instant&) = delete;
  Instant& operator=(const Instant&) = delete;

  /// On the grid. It broadcasts against a field.
  Tensor values(Term term);
  /// In the form and the shape in which fields are held.
  virtual Tensor held(Term term) { return broadcast_to(values(term), shape()); }

  /// Over the whole domain, of values on the grid.
  Tensor average(const Tensor& x) { return reduced({.op = Op::mean, .bits = problem_.terms->all_axes()}, x); }

  /// From now on, means and extremes have no derivatives, so that a Jacobian is a stencil.
  void keep_local() { is_local_ = true; }

  /// For each mode, roughly the factor by which a change of the field changes the term, with the mean in place of any
  /// coefficient that varies. Only second derivatives count. There is none if nothing of that is left.
  std::optional<Tensor> symbol(Term term, const std::string& field);

 protected:
  [[nodiscard]] virtual Shape shape() const = 0;
  /// Those that this class does not know.
  virtual Tensor evaluate(Term term);
  /// What each point counts for in a sum along an axis.
  virtual Tensor measure(int axis) = 0;
  /// The eigenvalues of the second derivative along an axis, on the modes of a field.
  virtual Tensor second_derivative(int axis, const std::string& field) = 0;

  [[nodiscard]] Tensor number(double value) const { return astype(value, precision_); }
  /// 0, 1, ... along one axis.
  [[nodiscard]] Tensor indices(int axis, std::int64_t count) const;
  virtual Tensor reduced(const Node& node, const Tensor& operand);
  [[nodiscard]] bool knows(Term term) const { return values_.contains(term); }
  void exchange_values(std::map<Term, Tensor>& others) { values_.swap(others); }
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const NamedTensors& at() const { return at_; }
  [[nodiscard]] DType precision() const { return precision_; }

 private:
  std::optional<Tensor> find_symbol(Term term, const std::string& field);

  const Problem& problem_;
  NamedTensors at_;
  DType precision_;
  bool is_local_ = false;
  std::map<Term, Tensor> values_;
  std::map<std::pair<Term, std::string>, std::optional<Tensor>> symbols_;
};

/// A domain with its operators, for one run.
class Space {
 public:
  Space(std::shared_ptr<const Problem> problem, DType precision)
      : problem_(std::move(problem)), precision_(precision) {}
  virtual ~Space() = default;
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;

  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] DType precision() const { return precision_; }

  [[nodiscard]] virtual std::unique_ptr<Instant> instant(const NamedTensors& at) const = 0;
  /// For what is shown at the points of the domain.
  [[nodiscard]] virtual std::unique_ptr<Instant> sampling(const NamedTensors& at) const { return instant(at); }
  [[nodiscard]] virtual Tensor from_grid(const Tensor& values) const { return values; }
  [[nodiscard]] virtual Tensor to_grid(const Tensor& held) const { return held; }

  /// `at` holds all else that the constraint needs. The source loses any part for which there is no solution.
  [[nodiscard]] virtual Solution solve(const Equation& constraint, const NamedTensors& at,
                                       const Tensor& guess) const = 0;
  /// Outside compiled code, before any solve: reads what will speed it up from the initial state.
  virtual void prepare(const Equation& /*constraint*/, const NamedTensors& /*at*/, const CompileOptions& /*options*/) {}
  /// An approximate inverse of 1 - step J, for the Jacobian of one term for each field that evolves.
  [[nodiscard]] virtual TensorsMap precondition(const std::vector<Term>& rates, const NamedTensors& at,
                                                const Tensor& step) const = 0;

  /// The residual of a constraint with its field at x.
  [[nodiscard]] Tensor residual(const Equation& constraint, const NamedTensors& at, const Tensor& x,
                                bool is_local = false) const;
  /// The part of that which is linear in x.
  [[nodiscard]] LinearMap matrix(const Equation& constraint, const NamedTensors& at, bool is_local = false) const;
  /// Zeros in the form of a field.
  [[nodiscard]] Tensor blank(const NamedTensors& at) const { return zeros_like(at[problem_->rates.front().name]); }

 private:
  std::shared_ptr<const Problem> problem_;
  DType precision_;
};

/// 1 / symbol, and zero where that vanishes.
[[nodiscard]] Tensor pseudo_inverse(const Tensor& symbol);
/// Where a solve took no iterations.
[[nodiscard]] inline Solution directly(const Tensor& x) { return {x, 0, 0.0}; }

}  // namespace wholestep::equations
