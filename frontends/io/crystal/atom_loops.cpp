#include "frontends/io/crystal/atom_loops.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/elements.h"
#include "frontends/io/crystal/items.h"

namespace wholestep::io {
namespace {

using Row = std::vector<std::string>;

constexpr int plain_decimals = 6;
constexpr int most_decimals = 12;
constexpr std::array carried_columns{"site_symmetry_multiplicity", "symmetry_multiplicity",
                                     "site_symmetry_order",        "Wyckoff_symbol",
                                     "disorder_assembly",          "disorder_group"};

/// As many decimals as the uncertainty warrants, but no fewer than `least`.
std::string estimate(double value, double uncertainty, int least = 0) {
  // Symmetry can leave rounding error in the place of a zero.
  const bool known = std::isfinite(uncertainty) && uncertainty > 1e-12;
  const int decimals = known ? cif::decimals_for(uncertainty) : plain_decimals;
  return cif::measured_text(value, known ? uncertainty : 0, std::max(decimals, least));
}

double as_read(const std::string& text) { return cif::parse_measured(text).value_or(0); }

// Rounding must not make a U singular, so these two add decimals until it does not.

std::string isotropic_text(double u, double uncertainty) {
  int least = 0;
  while (u > 0 && least < most_decimals && as_read(estimate(u, uncertainty, least)) <= 0) ++least;
  return estimate(u, uncertainty, least);
}

Row ellipsoid_row(const std::string& label, const bloch::Displacements& u, const bloch::Displacements& uncertainties) {
  for (int least = 0;; ++least) {
    Row row{label};
    bloch::Displacements rounded{};
    for (int i = 0; i < 6; ++i) rounded[i] = as_read(row.emplace_back(estimate(u[i], uncertainties[i], least)));
    if (least == most_decimals || bloch::is_positive_definite(rounded) == bloch::is_positive_definite(u)) return row;
  }
}

/// The columns of the input's loop of atoms that refinement does not change.
class Annotations {
 public:
  explicit Annotations(const cif::BlockReader& input) : symbols_(input.column("_atom_site_type_symbol")) {
    const cif::Column labels = input.column("_atom_site_label");
    rows_ = cif::rows_by_text(labels);
    for (const std::string name : carried_columns) {
      cif::Column column = input.column("_atom_site_" + name);
      if (column.size() != labels.size()) continue;
      names_.push_back(name);
      columns_.push_back(std::move(column));
    }
  }

  [[nodiscard]] const Row& names() const { return names_; }

  void append_to(Row& row, const bloch::Site& site) const {
    for (const cif::Column& column : columns_) row.push_back(text_for(site, column));
  }

  /// With no charge, since the scattering factors are those of neutral atoms.
  [[nodiscard]] std::string symbol(const bloch::Site& site) const {
    return text_for(site, symbols_) == "D" ? "D" : std::string(bloch::element_symbol(site.atomic_number));
  }

 private:
  [[nodiscard]] std::string text_for(const bloch::Site& site, const cif::Column& column) const {
    return rows_.contains(site.label) && !column.empty() ? column[rows_.at(site.label).front()].text() : "?";
  }

  cif::RowsByText rows_;
  cif::Column symbols_;
  Row names_;
  std::vector<cif::Column> columns_;
};

/// A label is what ties an atom to its ellipsoid.
std::string unused_label(const std::string& label, std::map<std::string, int>& uses) {
  const int count = ++uses[label];
  return count == 1 ? label : unused_label(label + '_' + std::to_string(count), uses);
}

Row atom_row(const bloch::Structure& structure, const bloch::Site& site, const bloch::SiteUncertainties& su) {
  Row row;
  // With fewer decimals, a site at x, 2x could be read as lying off its symmetry element.
  const int least = bloch::stabiliser(structure.operators, site.position).size() > 1 ? 4 : 0;
  for (int i = 0; i < 3; ++i) row.push_back(estimate(site.position[i], su.position[i], least));
  row.push_back(
      isotropic_text(site.u_aniso ? bloch::u_equivalent(structure.cell, *site.u_aniso) : site.u_iso, su.u_iso));
  row.emplace_back(site.u_aniso ? "Uani" : "Uiso");
  row.push_back(site.occupancy == 1 && su.occupancy == 0 ? "1" : estimate(site.occupancy, su.occupancy));
  return row;
}

void add_atom_types(cif::Block& block, const bloch::Structure& structure, const Annotations& annotations) {
  std::set<Row> rows;
  for (const bloch::Site& site : structure.sites) {
    rows.insert({annotations.symbol(site), "Lobato & Van Dyck (2014), Acta Cryst. A70, 636-649"});
  }
  cif::add_loop(block, "_atom_type_", {"symbol", "scat_source"}, {rows.begin(), rows.end()});
}

}  // namespace

void add_atom_loops(cif::Block& block, const bloch::Refinement& refinement, const cif::BlockReader& input) {
  const bloch::Structure& structure = refinement.structure;
  const std::set<int> riders(refinement.riding_sites.begin(), refinement.riding_sites.end());
  const Annotations annotations(input);
  // These two would be read as no label at all.
  std::map<std::string, int> labels{{"?", 1}, {".", 1}};
  std::vector<Row> atoms;
  std::vector<Row> ellipsoids;
  for (std::size_t i = 0; i < structure.sites.size(); ++i) {
    const bloch::Site& site = structure.sites[i];
    const bool rides = riders.contains(static_cast<int>(i));
    bloch::SiteUncertainties su =
        refinement.uncertainties.empty() ? bloch::SiteUncertainties{} : refinement.uncertainties[i];
    if (rides) su.position = {};
    const std::string label = unused_label(site.label, labels);
    Row& row = atoms.emplace_back(atom_row(structure, site, su));
    row.insert(row.begin(), {label, annotations.symbol(site)});
    if (!riders.empty()) row.insert(row.end(), {rides ? "calc" : "d", rides ? "R" : "."});
    annotations.append_to(row, site);
    if (site.u_aniso) ellipsoids.push_back(ellipsoid_row(label, *site.u_aniso, su.u_aniso));
  }

  Row names{"label", "type_symbol", "fract_x", "fract_y", "fract_z", "U_iso_or_equiv", "adp_type", "occupancy"};
  if (!riders.empty()) names.insert(names.end(), {"calc_flag", "refinement_flags_posn"});
  names.insert(names.end(), annotations.names().begin(), annotations.names().end());
  add_atom_types(block, structure, annotations);
  cif::add_loop(block, "_atom_site_", names, atoms);
  cif::add_loop(block, "_atom_site_aniso_", {"label", "U_11", "U_22", "U_33", "U_12", "U_13", "U_23"}, ellipsoids);
}

void add_formula(cif::Block& block, const bloch::Structure& structure, const cif::BlockReader& input) {
  const std::optional<cif::Field> stated = input.find({"_cell_formula_units_Z"});
  const double units = std::max(stated ? as_read(stated->text()) : 1, 1.0);
  const Annotations annotations(input);
  std::map<std::string, double> amounts;
  for (const bloch::Site& site : structure.sites) {
    amounts[annotations.symbol(site)] += bloch::atoms_in_cell(structure.operators, site) / units;
  }
  // Hill's order: that of the alphabet, but with carbon and then hydrogen first if there is carbon.
  std::vector<std::pair<std::string, double>> ordered(amounts.begin(), amounts.end());
  if (amounts.contains("C")) {
    std::ranges::stable_partition(ordered, [](const auto& term) { return term.first == "C" || term.first == "H"; });
  }
  Row terms;
  for (const auto& [symbol, amount] : ordered) {
    const double rounded = std::round(1000 * amount) / 1000;
    if (rounded > 0) terms.push_back(rounded == 1 ? symbol : fmt::format("{}{}", symbol, rounded));
  }
  cif::add_pair(block, "_chemical_formula_sum", fmt::to_string(fmt::join(terms, " ")));
  cif::add_pair(block, "_cell_formula_units_Z", fmt::to_string(units));
}

}  // namespace wholestep::io
