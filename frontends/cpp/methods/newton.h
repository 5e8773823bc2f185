#pragma once

#include <wholestep/stiff.h>

#include "frontends/cpp/trace.h"

// What the implicit methods share. They work on a state as one real tensor, on which a LinearMap need not be linear.

namespace wholestep::detail {

/// Tensors of one shape are stacked, which keeps them on their grid. Any others are flattened.
class Packing {
 public:
  explicit Packing(const Leaves& like);

  [[nodiscard]] Tensor pack(const Leaves& leaves) const;
  [[nodiscard]] Leaves unpack(const Tensor& packed) const;
  [[nodiscard]] LinearMap packed(Body function) const;

 private:
  std::vector<ir::Type> types_;
  DType dtype_ = DType::float32;
  bool stacks_ = true;
};

/// The same function, of which nothing that it captures is differentiated.
[[nodiscard]] LinearMap frozen(const LinearMap& function, const Tensor& like);

/// 1 - step J, for the Jacobian of a rate at x.
[[nodiscard]] LinearMap shifted_jacobian(LinearMap rate, const Tensor& x, const Tensor& step);
/// Its approximate inverse, frozen.
[[nodiscard]] LinearMap preconditioner_for(const JacobianOptions& options, const Rate& rate, const Packing& packing,
                                           const Tensor& x, const Tensor& time, const Tensor& step);

struct InexactSolve {
  /// The share of the residual at which it ends.
  double forcing = 0;
  int max_iterations = 0;
  std::optional<Tensor> weights;
};

struct Correction {
  Tensor x;
  /// The share of the residual that is left.
  Tensor remainder;
};

/// One cycle of GMRES. It never fails, since the caller can take a shorter step.
[[nodiscard]] Correction solve_inexactly(const LinearMap& matrix, const LinearMap& preconditioner, const Tensor& b,
                                         const InexactSolve& options);

/// A solve to the usual tolerance, or to rounding.
[[nodiscard]] Tensor solve_closely(const LinearMap& matrix, const LinearMap& preconditioner, const Tensor& b,
                                   int restart);

/// Is given a rate, the point, the change in the rate there that is due to what it captures, and that of `start`.
using RootRule = std::function<Tensor(const LinearMap& rate, const Tensor& x, const Tensor& push, const Tensor& shift)>;

/// `root`, whose tangent the rule gives. However it was found is not differentiated.
[[nodiscard]] Tensor with_implicit_derivative(const Tensor& root, const LinearMap& rate, const Tensor& start,
                                              const RootRule& rule);

}  // namespace wholestep::detail
