#pragma once

#include <wholestep/tree.h>

#include <string_view>

namespace wholestep::detail {

/// Throws a ModelError, which names the integrator, unless each rate can be added to its part of the state.
void expect_rates_of(const Leaves& state, const Leaves& rates, std::string_view integrator);

}  // namespace wholestep::detail
