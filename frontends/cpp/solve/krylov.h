#pragma once

#include <wholestep/solve.h>

// One cycle of each Krylov method. The caller computes the true residual afterwards, and starts another if need be.

namespace wholestep::detail {

/// Numbers between -1 and 1 that have a part in every mode, and are the same each time.
[[nodiscard]] Tensor irregular_like(const Tensor& x);

struct KrylovSystem {
  LinearMap matrix;
  LinearMap preconditioner;
  std::optional<Tensor> weights;

  [[nodiscard]] Tensor inner(const Tensor& f, const Tensor& h) const;
  [[nodiscard]] Tensor norm(const Tensor& f) const;
};

struct Iterate {
  Tensor x;
  Tensor residual;
  Tensor residual_norm;
};

/// A cycle ends once its estimate of the residual's norm is within the target, or after so many iterations.
struct CycleLimits {
  Tensor target;
  Tensor iterations;
};

struct CycleResult {
  Tensor x;
  Tensor iterations;
};

[[nodiscard]] CycleResult gmres_cycle(const KrylovSystem& system, const Iterate& start, const CycleLimits& limits,
                                      std::int64_t restart);
[[nodiscard]] CycleResult conjugate_gradient_cycle(const KrylovSystem& system, const Iterate& start,
                                                   const CycleLimits& limits);

}  // namespace wholestep::detail
