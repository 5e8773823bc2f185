#pragma once

#include "frontends/plasma/fci/field_lines.h"
#include "frontends/workflows/models/model.h"

namespace wholestep::workflows {

/// A real device in metres and teslas. Any other geometry stays as it is.
[[nodiscard]] plasma::fci::Geometry in_si_units(plasma::fci::Geometry geometry);

/// A few planes of the grid in real space, spread over the angles at which its shape differs, with a limiter's edge.
[[nodiscard]] Cuts cuts_through(const plasma::fci::Geometry& geometry, int field_periods,
                                const plasma::fci::Targets& targets);

/// R, Z, the Jacobian J and B at the centres, the outer wall, and any flux. They lack the axis z if the planes are
/// alike.
[[nodiscard]] std::vector<io::FixedField> real_space(const plasma::fci::Geometry& geometry);

/// Where field lines pierce two planes of a torus, and their connection lengths if any is open.
[[nodiscard]] io::SectionPlot poincare_plot(const plasma::fci::Geometry& geometry, int field_periods,
                                            const plasma::fci::Targets& targets);

}  // namespace wholestep::workflows
