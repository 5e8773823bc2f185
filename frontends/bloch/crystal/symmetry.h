#pragma once

#include <optional>
#include <span>
#include <vector>

#include "frontends/bloch/structure.h"

// A space group, as the list of its operators modulo the lattice. A file may put the origin anywhere, so they are
// gemmi's Transforms, and not its Ops, whose translations are whole twenty-fourths.

namespace wholestep::bloch {

using Operators = std::span<const SymmetryOperator>;

[[nodiscard]] Vector3 image(const SymmetryOperator& op, const Vector3& x);
[[nodiscard]] SymmetryOperator inverse(const SymmetryOperator& op);

/// From x to y or a lattice translate of it, with no coordinate beyond a half.
[[nodiscard]] Vector3 shortest_way(const Vector3& x, const Vector3& y);
/// Whether all three coordinates are within 0.001, modulo 1.
[[nodiscard]] bool same_place(const Vector3& x, const Vector3& y);

/// Modulo the lattice.
[[nodiscard]] bool is_listed(Operators operators, const SymmetryOperator& op);
/// The first that takes x to the place of y. Null if the two are not equivalent.
[[nodiscard]] const SymmetryOperator* operator_between(Operators group, const Vector3& x, const Vector3& y);

/// The operators less any repeats. It is an InputError if they do not form a group.
[[nodiscard]] std::vector<SymmetryOperator> space_group(Operators operators);

/// The cell whose metric is the mean of this one's over the group, to five decimals. One that has the group's symmetry
/// already is unchanged.
[[nodiscard]] Cell constrained_cell(Operators group, const Cell& cell);

/// The pure translations, other than zero.
[[nodiscard]] std::vector<Vector3> centrings(Operators group);
/// Whether none of them makes a reflection vanish.
[[nodiscard]] bool centring_allows(std::span<const Vector3> centrings, const Miller& h);
/// The origin if it is one.
[[nodiscard]] std::optional<Vector3> inversion_centre(Operators group);

/// The operators that leave x in its place.
[[nodiscard]] std::vector<SymmetryOperator> stabiliser(Operators group, const Vector3& x);
/// The mean of the rotations, which projects on to the shifts that they all leave alone.
[[nodiscard]] Matrix3 mean_rotation(Operators group);

/// One atom of the cell, standing for itself and for its copies by centring and inversion.
struct Image {
  SymmetryOperator op;
  int copies = 1;
};

/// Their copies add up to the multiplicity of x.
[[nodiscard]] std::vector<Image> images(Operators group, const Vector3& x);

/// How many atoms a site puts in the cell, counting each by its occupancy.
[[nodiscard]] double atoms_in_cell(Operators group, const Site& site);

}  // namespace wholestep::bloch
