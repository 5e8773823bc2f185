#pragma once

#include "frontends/equations/instant.h"

namespace wholestep::equations {

/// Fields as the Fourier modes of a SpectralGrid.
class SpectralSpace : public Space {
 public:
  SpectralSpace(std::shared_ptr<const Problem> problem, DType precision);

  [[nodiscard]] std::unique_ptr<Instant> instant(const NamedTensors& at) const override;
  [[nodiscard]] std::unique_ptr<Instant> sampling(const NamedTensors& at) const override;
  [[nodiscard]] Tensor from_grid(const Tensor& values) const override { return grid_.to_spectral(values); }
  [[nodiscard]] Tensor to_grid(const Tensor& held) const override { return grid_.to_real(held); }
  [[nodiscard]] Solution solve(const Equation& constraint, const NamedTensors& at, const Tensor& guess) const override;
  [[nodiscard]] TensorsMap precondition(const std::vector<Term>& rates, const NamedTensors& at,
                                        const Tensor& step) const override;

  /// Of the linear parts of the rates.
  [[nodiscard]] ModeCoupling coupling(const NamedTensors& at) const;

 private:
  SpectralGrid grid_;
  /// Where products are formed.
  SpectralGrid product_grid_;
};

/// Whether a constraint's coefficients are uniform, so that each mode solves it alone.
[[nodiscard]] bool is_diagonal(const Problem& problem, const Equation& constraint);

}  // namespace wholestep::equations
