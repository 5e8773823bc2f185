#pragma once

#include "frontends/plasma/fci/devices/fitted_surfaces.h"
#include "frontends/plasma/fci/devices/mesh_table.h"
#include "frontends/plasma/fci/devices/tokamak.h"
#include "frontends/plasma/fci/devices/vmec_surfaces.h"

// Meshes in real devices. One that would leave the region where its field is known is an InputError.

namespace wholestep::plasma::fci {

// x labels flux surfaces, and field lines are straight in (y, z).

[[nodiscard]] MeshTable aligned_mesh(const Tokamak& tokamak, const FluxRange& range);
[[nodiscard]] MeshTable aligned_mesh(const VmecSurfaces& surfaces, const FluxRange& range);

/// From a closed surface to the wall, along rays from the axis. The wall is as much of the limiter as the axis can see,
/// averaged over a Gaussian of `smoothing` radians in y.
[[nodiscard]] MeshTable mesh_to_wall(const Tokamak& tokamak, double inner_flux, double smoothing);

// The field is that of the coils, so it crosses the surfaces by as much as they differ from its own.

[[nodiscard]] MeshTable vacuum_mesh(const VacuumField& vacuum, const VmecSurfaces& surfaces, const FluxRange& range);
[[nodiscard]] MeshTable vacuum_mesh(const VacuumField& vacuum, const FittedSurfaces& surfaces, const FluxRange& range);

}  // namespace wholestep::plasma::fci
