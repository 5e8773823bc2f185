#pragma once

#include "frontends/cpp/optimise/domain.h"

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

}  // namespace wholestep::optimise
