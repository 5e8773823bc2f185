#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <wholestep/control.h>

namespace wholestep {

/// How a function's derivatives compare, in one random direction. Errors are relative, and NaN if a value is.
struct GradientCheck {
  /// Of forward mode, against central differences of fourth order at the best of several step sizes, for the worst
  /// tensor of the result. Empty if the function uses custom_vjp, and so may have no forward mode.
  std::optional<double> forward_error;
  /// <u, J v> - <adjoint(J) u, v>, where J v is from forward mode, or failing that from the differences.
  double reverse_error = 0;
  /// Whether errors against differences are within 1e-6, and that between the modes within 1e-10; or 1e-2 and 1e-4 if
  /// an argument or result has single precision.
  bool passed = false;
};

namespace detail {

GradientCheck check_gradient(const Body& function, const Leaves& point, std::uint64_t seed, Location where);

}  // namespace detail

/// Compiles a function of one tree with its derivatives, and tests them at x, which should not be at a kink.
/// Each tensor is moved in proportion to its own root mean square, or by about 1 if that is zero.
template <class Function, class X>
[[nodiscard]] GradientCheck check_gradient(const Function& function, const X& x, std::uint64_t seed = 1,
                                           Location where = {}) {
  detail::OnLeaves call(function, detail::Argument<X>(x));
  return detail::check_gradient(std::ref(call), call.leaves(), seed, where);
}

}  // namespace wholestep
