#include "frontends/bloch/crystal/atoms.h"

#include <numeric>

#include "frontends/bloch/cell.h"

namespace wholestep::bloch {

Atom make_atom(const Vector3& position, const Displacements& u, double occupancy) {
  return {position[0], position[1], position[2], u[0], u[1], u[2], u[3], u[4], u[5], occupancy};
}

Vector3 position_of(const Atom& atom) { return {atom[0], atom[1], atom[2]}; }

Displacements displacements_of(const Atom& atom) { return {atom[3], atom[4], atom[5], atom[6], atom[7], atom[8]}; }

Structure with_atoms(Structure structure, const Atoms& atoms) {
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    Site& site = structure.sites[i];
    site.position = position_of(atoms[i]);
    site.occupancy = atoms[i][occupancy_slot];
    site.u_iso = u_equivalent(structure.cell, displacements_of(atoms[i]));
    if (site.u_aniso) site.u_aniso = displacements_of(atoms[i]);
  }
  return structure;
}

Displacements u_equivalent_weights(const Cell& cell) {
  Displacements weights{};
  for (std::size_t k = 0; k < weights.size(); ++k) {
    Displacements unit{};
    unit[k] = 1;
    weights[k] = u_equivalent(cell, unit);
  }
  return weights;
}

void add_scaled(Atoms& atoms, double factor, const SparseAtoms& changes) {
  for (const auto& [site, change] : changes) {
    for (int slot = 0; slot < slot_count; ++slot) atoms[site][slot] += factor * change[slot];
  }
}

double inner_product(const Atoms& atoms, const SparseAtoms& changes) {
  double total = 0;
  for (const auto& [site, change] : changes) {
    total = std::inner_product(change.begin(), change.end(), atoms[site].begin(), total);
  }
  return total;
}

}  // namespace wholestep::bloch
