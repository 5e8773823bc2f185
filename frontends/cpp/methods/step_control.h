#pragma once

#include <wholestep/integrate.h>

#include <span>

// What the integrators share: sums of rates, and the measures by which the adaptive ones choose their steps.

namespace wholestep::detail {

/// Throws a ModelError, which names the integrator, unless each rate can be added to its part of the state.
void expect_rates_of(const Leaves& state, const Leaves& rates, std::string_view integrator);
/// The same rates, with the shapes and types of the state.
[[nodiscard]] Leaves fitted_rates(const Leaves& state, const Leaves& rates, std::string_view integrator);
[[nodiscard]] Rate with_fitted_rates(Rate rate, std::string_view integrator);

[[nodiscard]] Tensor as_time(const Operand& time, std::string_view integrator);
/// A real scalar in the precision of `x`.
[[nodiscard]] Tensor like(const Tensor& scalar, const Tensor& x);

/// length * sum of weights[s] rates[s]
[[nodiscard]] Leaves change(const Tensor& length, std::span<const double> weights, const std::vector<Leaves>& rates);
[[nodiscard]] Leaves plus(const Leaves& a, const Leaves& b);

/// The error that is allowed in each element of a tensor of this size.
[[nodiscard]] Tensor allowed_error(const Tensor& size, const AdaptiveOptions& options);

[[nodiscard]] Tensor first_length(const Rate& rate, const Leaves& state, const Leaves& slope, const Tensor& time,
                                  const AdaptiveOptions& options);

/// The tolerances of a state, and of its derivatives.
struct Control {
  Control(const Rate& rate, const Leaves& at, const Tensor& time, const AdaptiveOptions& options);

  /// The rms of the error of a step between two states, in units of what is allowed. Under differentiation, and within
  /// `with_probes`, that of the derivatives counts too, since a state at rest has no error to show that the step is too
  /// long for them.
  [[nodiscard]] Tensor error_of(const Leaves& estimate, const Leaves& start, const Leaves& end) const;

  AdaptiveOptions state;
  AdaptiveOptions derivatives;
};

[[nodiscard]] Leaves with_probes(const Body& steps, const Leaves& start, Location where);

/// By how much the next step is longer than one with this error, which grows as a power of the length.
[[nodiscard]] Tensor growth_after(const Tensor& error, double power);

}  // namespace wholestep::detail
