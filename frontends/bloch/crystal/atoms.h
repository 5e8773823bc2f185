#pragma once

#include <array>
#include <vector>

#include "frontends/bloch/structure.h"

// The numbers of a structure that can be refined. Changes of them, and derivatives by them, have the same form.

namespace wholestep::bloch {

inline constexpr int position_slot = 0;
inline constexpr int u_slot = 3;
inline constexpr int occupancy_slot = 9;
inline constexpr int slot_count = 10;

/// x, y and z; the six components of U, even if it is isotropic; the occupancy.
using Atom = std::array<double, slot_count>;
/// One for each site.
using Atoms = std::vector<Atom>;

[[nodiscard]] Atom make_atom(const Vector3& position, const Displacements& u = {}, double occupancy = 0);
[[nodiscard]] Vector3 position_of(const Atom& atom);
[[nodiscard]] Displacements displacements_of(const Atom& atom);

/// The same sites with these numbers, and with U_eq to match.
[[nodiscard]] Structure with_atoms(Structure structure, const Atoms& atoms);

/// U_eq is the product of these with the components of U.
[[nodiscard]] Displacements u_equivalent_weights(const Cell& cell);

struct AtomChange {
  int site = 0;
  Atom change{};
};

/// Atoms that are zero but for a few sites.
using SparseAtoms = std::vector<AtomChange>;

void add_scaled(Atoms& atoms, double factor, const SparseAtoms& changes);
[[nodiscard]] double inner_product(const Atoms& atoms, const SparseAtoms& changes);

}  // namespace wholestep::bloch
