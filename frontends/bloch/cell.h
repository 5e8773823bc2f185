#pragma once

#include "frontends/bloch/structure.h"

// The geometry of a unit cell. Reciprocal lengths have no factor of 2 pi.

namespace wholestep::bloch {

/// Whether the lengths are positive, and the angles enclose a volume.
[[nodiscard]] bool is_valid(const Cell& cell);

/// L, whose columns are a, b and c. It is right-handed, with a along x and b in the xy plane.
[[nodiscard]] Matrix3 direct_basis(const Cell& cell);
/// B, whose columns are a*, b* and c*.
[[nodiscard]] Matrix3 reciprocal_basis(const Cell& cell);
[[nodiscard]] double volume(const Cell& cell);
/// G = L' L.
[[nodiscard]] Matrix3 metric(const Cell& cell);
[[nodiscard]] Cell cell_of_metric(const Matrix3& metric);

[[nodiscard]] Matrix3 to_matrix(const Displacements& u);
[[nodiscard]] Displacements to_components(const Matrix3& u);

/// U*, for which the Debye-Waller factor is exp(-2 pi² h' U* h).
[[nodiscard]] Matrix3 u_star(const Cell& cell, const Displacements& u);
[[nodiscard]] Displacements from_u_star(const Cell& cell, const Matrix3& u_star);
[[nodiscard]] double u_equivalent(const Cell& cell, const Displacements& u);
/// The components of an isotropic displacement, which is not diagonal in an oblique cell.
[[nodiscard]] Displacements isotropic_displacements(const Cell& cell, double u_iso);
[[nodiscard]] bool is_positive_definite(const Displacements& u);

}  // namespace wholestep::bloch
