#include "frontends/io/crystal/geometry_loops.h"

#include <fmt/format.h>

#include "frontends/bloch/algebra.h"
#include "frontends/io/crystal/cif_writer.h"
#include "frontends/io/crystal/symmetry_notation.h"

namespace wholestep::io {
namespace {

using Texts = std::vector<std::string>;

/// Such as "2_655". It is unknown if the translation needs more than a digit.
std::string symmetry_code(const bloch::SymmetryOperator& op, const std::vector<bloch::SymmetryOperator>& written) {
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (written[i].rotation != op.rotation) continue;
    std::string digits;
    for (const double shift : bloch::minus(op.translation, written[i].translation)) {
      if (std::abs(shift - std::round(shift)) < 1e-3 && std::abs(shift) < 4.5)
        digits += std::to_string(5 + std::lround(shift));
    }
    if (digits.size() == 3)
      return digits == "555" && op.rotation == bloch::identity3 && bloch::length(op.translation) < 1e-3
                 ? "."
                 : fmt::format("{}_{}", i + 1, digits);
  }
  return "?";
}

std::string size_text(const bloch::Estimate& size, int exact_decimals) {
  return cif::measured_text(size.value, size.uncertainty,
                            size.uncertainty > 0 ? cif::decimals_for(size.uncertainty) : exact_decimals);
}

}  // namespace

void add_geometry_loops(cif::Block& block, const bloch::Stereochemistry& found, const Texts& labels,
                        const std::vector<bloch::SymmetryOperator>& operators) {
  // The text of an operator leaves out whole translations.
  std::vector<bloch::SymmetryOperator> written;
  for (const bloch::SymmetryOperator& op : operators) written.push_back(parse_operator(operator_text(op)).value_or(op));
  const auto row_of = [&](const bloch::Dimension& dimension) {
    Texts row;
    for (const bloch::PlacedAtom& atom : dimension.atoms) row.push_back(labels.at(atom.site));
    for (const bloch::PlacedAtom& atom : dimension.atoms) row.push_back(symmetry_code(atom.op, written));
    row.push_back(size_text(dimension.size, dimension.atoms.size() == 2 ? 4 : 2));
    return row;
  };
  const auto rows_of = [&](const std::vector<bloch::Dimension>& dimensions) {
    std::vector<Texts> rows;
    for (const bloch::Dimension& dimension : dimensions) rows.push_back(row_of(dimension));
    return rows;
  };
  cif::add_loop(block, "_geom_bond_",
                {"atom_site_label_1", "atom_site_label_2", "site_symmetry_1", "site_symmetry_2", "distance"},
                rows_of(found.bonds));
  cif::add_loop(block, "_geom_angle",
                {"_atom_site_label_1", "_atom_site_label_2", "_atom_site_label_3", "_site_symmetry_1",
                 "_site_symmetry_2", "_site_symmetry_3", ""},
                rows_of(found.angles));
  std::vector<Texts> rows;
  for (const auto& [angle, dh, ha, da] : found.hydrogen_bonds) {
    Texts& row = rows.emplace_back(row_of(angle));
    for (const bloch::Estimate& distance : {dh, ha, da}) row.push_back(size_text(distance, 4));
  }
  cif::add_loop(block, "_geom_hbond_",
                {"atom_site_label_D", "atom_site_label_H", "atom_site_label_A", "site_symmetry_D", "site_symmetry_H",
                 "site_symmetry_A", "angle_DHA", "distance_DH", "distance_HA", "distance_DA"},
                rows);
}

}  // namespace wholestep::io
