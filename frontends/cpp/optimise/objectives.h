#pragma once

#include <wholestep/optimise.h>

#include <memory>
#include <optional>

#include "frontends/cpp/optimise/domain.h"
#include "frontends/cpp/optimise/layout.h"
#include "frontends/cpp/optimise/linear_model.h"

namespace wholestep::optimise {

/// The user's objective as a function of vectors.
class Loss {
 public:
  Loss(const detail::Objective& objective, const Layout& unknowns, const Caller& caller)
      : objective_(objective), unknowns_(unknowns), caller_(caller), epsilon_(unknowns.epsilon()) {}

  [[nodiscard]] Point evaluate(Vector x);

  [[nodiscard]] std::int64_t evaluations() const { return evaluations_; }
  /// That of the loss or of the unknowns, whichever is less precise.
  [[nodiscard]] double epsilon() const { return epsilon_; }

 private:
  const detail::Objective& objective_;
  const Layout& unknowns_;
  Caller caller_;
  double epsilon_;
  std::int64_t evaluations_ = 0;
};

/// The user's residuals and their derivatives as functions of vectors.
class Residuals {
 public:
  Residuals(const detail::LeastSquares& functions, const Layout& unknowns, int max_inner_iterations,
            const Caller& caller)
      : functions_(functions), unknowns_(unknowns), max_inner_iterations_(max_inner_iterations), caller_(caller) {}

  [[nodiscard]] Vector evaluate(const Vector& x);
  /// `residuals` is what `evaluate` gave at x.
  [[nodiscard]] std::unique_ptr<LinearModel> linearise(const Vector& x, const Vector& residuals) const;

  [[nodiscard]] std::int64_t evaluations() const { return evaluations_; }
  /// That of the residuals or of the unknowns, whichever are less precise.
  [[nodiscard]] double epsilon() const { return std::max(layout_->epsilon(), unknowns_.epsilon()); }

 private:
  void check_block(const Tensor& block, std::size_t residual, std::size_t unknown) const;
  /// One matrix, stored by rows.
  [[nodiscard]] Vector assemble(const Leaves& blocks) const;

  const detail::LeastSquares& functions_;
  const Layout& unknowns_;
  int max_inner_iterations_;
  Caller caller_;
  /// Known after the first evaluation.
  std::optional<Layout> layout_;
  std::int64_t evaluations_ = 0;
};

}  // namespace wholestep::optimise
