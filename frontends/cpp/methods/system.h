#pragma once

#include <wholestep/system.h>

// How integrators and Evolution both call a system's equations.

namespace wholestep::detail {

inline const std::string time_name = "time";

/// Throws a ModelError unless the names are plain, and differ.
void expect_distinct(const std::string& title, const std::vector<std::string>& names);
[[nodiscard]] bool carries_time(const System& system, const Integrator& integrator);
[[nodiscard]] std::vector<std::string> evolving_fields(const System& system);

/// What one of the equations gave, in the order of `names`. Anything missing or extra is a ModelError that names
/// `what`.
[[nodiscard]] Tensors exactly(const NamedTensors& given, const std::vector<std::string>& names, const char* what);

/// `values` in the element types of their namesakes in `now`. A time step in float64 must not widen a state.
[[nodiscard]] NamedTensors like(const NamedTensors& now, const NamedTensors& values);

/// `now` with the constrained field solved for, from the value that it holds or else from zero.
[[nodiscard]] NamedTensors constrained(const System& system, const Equations& equations, const NamedTensors& now);

/// One of the equations, as a function of the fields that evolve and of the time. All else is as it is `now`.
[[nodiscard]] Rate rate_from(const Equations::Function& function, const System& system, const Equations& equations,
                             const NamedTensors& now);
/// Equations::rates, with the rate at which `after_step` begins to change the fields.
[[nodiscard]] Equations::Function whole_rates(const System& system, const Equations& equations);
[[nodiscard]] Preconditioning preconditioning_from(const Equations::Inverse& inverse, const System& system,
                                                   const Equations& equations, const NamedTensors& now);
/// For the whole rates.
[[nodiscard]] JacobianOptions jacobian_options(const System& system, const Equations& equations,
                                               const NamedTensors& now);
/// Zero for a state that has none.
[[nodiscard]] Tensor time_of(const NamedTensors& now);

}  // namespace wholestep::detail
