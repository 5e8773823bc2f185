#pragma once

#include <wholestep/system.h>

// How integrators and Evolution both call a system's equations.

namespace wholestep::detail {

inline const std::string time_name = "time";

[[nodiscard]] std::vector<std::string> evolving_fields(const System& system);

/// What one of the equations gave, in the order of `names`. Anything missing or extra is a ModelError that names
/// `what`.
[[nodiscard]] Tensors exactly(const NamedTensors& given, const std::vector<std::string>& names, const char* what);

/// `values` in the element types of their namesakes in `now`. A time step in float64 must not widen a state.
[[nodiscard]] NamedTensors like(const NamedTensors& now, const NamedTensors& values);

/// `now` with the constrained field solved for, from the value that it holds or else from zero.
[[nodiscard]] NamedTensors constrained(const System& system, const Equations& equations, const NamedTensors& now);

}  // namespace wholestep::detail
