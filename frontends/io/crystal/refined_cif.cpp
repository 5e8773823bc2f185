#include "frontends/io/crystal/refined_cif.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "frontends/bloch/cell.h"
#include "frontends/bloch/comparison/residuals.h"
#include "frontends/bloch/comparison/searches.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/electron.h"
#include "frontends/bloch/elements.h"
#include "frontends/io/crystal/block_reader.h"
#include "frontends/io/crystal/cif_writer.h"
#include "frontends/io/crystal/geometry_loops.h"
#include "frontends/io/crystal/symmetry_notation.h"

namespace wholestep::io {
namespace {

using Row = std::vector<std::string>;

constexpr int plain_decimals = 6;
constexpr int most_decimals = 12;
constexpr std::array carried_columns{"site_symmetry_multiplicity", "symmetry_multiplicity", "site_symmetry_order",
                                     "Wyckoff_symbol"};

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

Row distinct_labels(const bloch::Structure& structure) {
  // These two would be read as no label at all.
  std::map<std::string, int> uses{{"?", 1}, {".", 1}};
  Row labels;
  for (const bloch::Site& site : structure.sites) labels.push_back(unused_label(site.label, uses));
  return labels;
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

/// Adds the loops of atom types, atoms and anisotropic displacements. There are uncertainties for every site or for
/// none. What `input` says of a site's symmetry is carried over.
void add_atom_loops(cif::Block& block, const bloch::Refinement& refinement, const cif::BlockReader& input) {
  const bloch::Structure& structure = refinement.structure;
  const std::set<int> riders(refinement.riding_sites.begin(), refinement.riding_sites.end());
  const Annotations annotations(input);
  const Row labels = distinct_labels(structure);
  std::vector<Row> atoms;
  std::vector<Row> ellipsoids;
  const bool is_disordered =
      std::ranges::any_of(structure.sites, [](const auto& site) { return !site.disorder.group.empty(); });
  for (std::size_t i = 0; i < structure.sites.size(); ++i) {
    const bloch::Site& site = structure.sites[i];
    const bool rides = riders.contains(static_cast<int>(i));
    bloch::SiteUncertainties su =
        refinement.uncertainties.empty() ? bloch::SiteUncertainties{} : refinement.uncertainties[i];
    if (rides) su.position = {};
    const std::string& label = labels[i];
    Row& row = atoms.emplace_back(atom_row(structure, site, su));
    row.insert(row.begin(), {label, annotations.symbol(site)});
    if (!riders.empty()) row.insert(row.end(), {rides ? "calc" : "d", rides ? "R" : "."});
    annotations.append_to(row, site);
    for (const std::string& name : {site.disorder.assembly, site.disorder.group}) {
      if (is_disordered) row.push_back(name.empty() ? "." : name);
    }
    if (site.u_aniso) ellipsoids.push_back(ellipsoid_row(label, *site.u_aniso, su.u_aniso));
  }

  Row names{"label", "type_symbol", "fract_x", "fract_y", "fract_z", "U_iso_or_equiv", "adp_type", "occupancy"};
  if (!riders.empty()) names.insert(names.end(), {"calc_flag", "refinement_flags_posn"});
  names.insert(names.end(), annotations.names().begin(), annotations.names().end());
  if (is_disordered) names.insert(names.end(), {"disorder_assembly", "disorder_group"});
  add_atom_types(block, structure, annotations);
  cif::add_loop(block, "_atom_site_", names, atoms);
  cif::add_loop(block, "_atom_site_aniso_", {"label", "U_11", "U_22", "U_33", "U_12", "U_13", "U_23"}, ellipsoids);
}

/// Adds the formula that the atoms of a structure make, for the input's number of formula units or else for the cell.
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

using cif::add_pair;

// Programs add tags of their own without end, so these list what is kept, and not what is stale.
constexpr std::array about_the_contents{"_chemical_formula_", "_cell_formula_units_z"};
constexpr std::array about_the_experiment{"_computing_data_",
                                          "_computing_structure_solution",
                                          "_diffrn_ambient_",
                                          "_diffrn_detector",
                                          "_diffrn_source",
                                          "_diffrn_measurement_device",
                                          "_diffrn_measurement_method",
                                          "_diffrn_measurement_specimen",
                                          "_exptl_crystal_colour",
                                          "_exptl_crystal_description",
                                          "_exptl_crystal_size_"};
/// That of an earlier refinement says nothing of this one.
constexpr std::array never_copied{"_chemical_absolute_configuration"};

bool starts_with_any(const std::string& tag, std::span<const char* const> prefixes) {
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return tag.starts_with(prefix); });
}

bool describes_these_data(const cif::BlockReader& input, const ExperimentFolder& inputs) {
  const std::optional<cif::Field> stated = input.find({"_diffrn_radiation_wavelength"});
  const double wavelength = stated ? cif::parse_measured(stated->text()).value_or(0) : 0;
  return !inputs.has_synthetic_data() && std::abs(wavelength / inputs.data.front().measurement.wavelength - 1) < 0.01;
}

void copy_lasting_items(cif::Block& block, const cif::Block& input, bool with_experiment, bool with_contents) {
  std::set<std::string> seen;
  const auto lasts = [&](const std::string& spelling) {
    const std::string tag = cif::canonical(spelling);
    if (starts_with_any(tag, never_copied) || !seen.insert(tag).second) return false;
    if (starts_with_any(tag, about_the_contents)) return with_contents;
    return tag.starts_with("_chemical_") || (with_experiment && starts_with_any(tag, about_the_experiment));
  };
  for (const cif::Item& item : input.items) {
    if (std::ranges::all_of(item.tags, lasts)) block.items.push_back(item);
  }
}

/// The names follow from the operators, whatever the input called them.
void add_symmetry(cif::Block& block, const bloch::Structure& structure) {
  if (const std::optional<Setting> setting = identify(structure.operators)) {
    add_pair(block, "_space_group_crystal_system", setting->crystal_system);
    add_pair(block, "_space_group_IT_number", std::to_string(setting->number));
    add_pair(block, "_space_group_name_H-M_alt", setting->name);
    if (!setting->hall.empty()) add_pair(block, "_space_group_name_Hall", setting->hall);
  }
  std::vector<std::vector<std::string>> rows;
  for (const bloch::SymmetryOperator& op : structure.operators) {
    rows.push_back({std::to_string(rows.size() + 1), operator_text(op)});
  }
  cif::add_loop(block, "_space_group_symop_", {"id", "operation_xyz"}, rows);
}

void add_radiation(cif::Block& block, const std::vector<DataFile>& data) {
  std::set<double> wavelengths;
  for (const DataFile& file : data) wavelengths.insert(file.measurement.wavelength);
  add_pair(block, "_diffrn_radiation_probe", "electron");
  add_pair(block, "_diffrn_radiation_type", "electron");
  std::vector<std::vector<std::string>> rows;
  for (const double value : wavelengths) rows.push_back({fmt::to_string(value), std::to_string(rows.size() + 1)});
  const auto is_voltage = [](const cif::Item& item) {
    return cif::canonical(item.tags.front()) == "_diffrn_source_voltage";
  };
  if (rows.size() == 1 && std::ranges::none_of(block.items, is_voltage))
    add_pair(block, "_diffrn_source_voltage",
             fmt::format("{:.4g}", bloch::electron_of_wavelength(*wavelengths.begin()).energy / 1000));
  if (rows.size() == 1) return add_pair(block, "_diffrn_radiation_wavelength", rows[0][0]);
  cif::add_loop(block, "_diffrn_radiation_", {"wavelength", "wavelength_id"}, rows);
}

void add_method(cif::Block& block, const std::vector<DataFile>& data) {
  const bloch::Measurement& first = data.front().measurement;
  const auto is_alike = [&](const DataFile& file) {
    return file.measurement.geometry == first.geometry && file.measurement.half_range == first.half_range;
  };
  if (first.geometry == bloch::Geometry::precession && std::ranges::all_of(data, is_alike))
    add_pair(block, "_diffrn_precession_angle", fmt::to_string(first.half_range));
  add_pair(block, "_exptl_crystals_number", std::to_string(data.size()));
  add_pair(block, "_refine_diffraction_theory", "dynamical");
}

/// Those of the data. Failing that those of the starting model, if its cell is within three of them of the one in use.
bloch::Cell cell_uncertainties(const ExperimentFolder& inputs, const bloch::Cell& used) {
  const bloch::Cell& measured = inputs.data.front().cell.uncertainties;
  if (measured.lengths != bloch::Vector3{}) return measured;
  const auto& [stated, origin, uncertainties] = inputs.model.cell;
  for (int i = 0; i < 3; ++i) {
    if (std::abs(stated.lengths[i] - used.lengths[i]) > 3 * uncertainties.lengths[i]) return {};
  }
  return uncertainties;
}

/// What the user fixed, freed, tied, restrained or added.
std::string instructions_text(const ExperimentFile& description) {
  constexpr std::array tables{"inputs.add_hydrogens", "refinement.anisotropic", "refinement.disorder", "refinement.fix",
                              "refinement.free",      "refinement.restraints",  "refinement.trainable"};
  std::string text;
  for (const auto& [key, value] : description.values) {
    if (description.origins.contains(key) && starts_with_any(key, tables))
      text += fmt::format("\n  {}: {}", key, value);
  }
  return text.empty() ? "" : "\nConstraints and restraints:" + text;
}

std::string special_details(const ExperimentFolder& inputs, const bloch::Refinement& refinement) {
  const auto key = [&](const char* name) { return inputs.description.values.at(name); };
  std::string text = inputs.has_synthetic_data() ? "\nThe data are SYNTHETIC, and not a measurement." : "";
  text += "\nIntensities are calculated by dynamical theory (Bloch waves).";
  for (const char* name : {"blochwave.g_max", "blochwave.sg_max", "blochwave.rsg", "blochwave.dsg",
                           "blochwave.rocking_curve_sampling", "blochwave.absorption", "refinement.optimizer.name"}) {
    text += fmt::format("\n  {}: {}", name, key(name));
  }
  text += fmt::format("\nThe refinement ended because {}.", to_string(refinement.ending));
  if (inputs.settings().refinement.optimizer.name != bloch::Optimiser::lm) {
    text += fmt::format("\nIt minimised the sum of {} over the frames.", key("loss_metrics.residual"));
  }
  text +=
      "\nR factors and the goodness of fit are on F, and are pooled over the\nframes, with one scale for each frame.";
  text += "\nThe residual density is an electrostatic potential, in e/\\%A.";
  const bloch::Searches searches = bloch::later_searches(inputs.settings());
  if (searches.orientation)
    text +=
        "\nThe orientation of each frame is fitted, and counts as two parameters.\nThe search for it also chose which "
        "reflections lie well inside the frame.";
  if (searches.thickness) text += "\nThe thickness of each frame is fitted, and counts as a parameter.";
  for (std::size_t i = 0; i < refinement.thicknesses.size(); ++i) {
    text += fmt::format("\nThickness for {}: {} \\%A", inputs.data.at(i).measurement.name,
                        refined_text(refinement.thicknesses[i]));
  }
  for (const std::string& line : twin_lines(inputs, refinement)) text += "\n" + line;
  text += instructions_text(inputs.description);
  for (const std::string& line : outlier_lines(refinement.left_out))
    text += fmt::format("\nLeft out as an outlier: {}.", line);
  if (!inputs.settings().inputs.load_hydrogens) text += "\nAny hydrogen atoms of the starting model are left out.";
  for (const std::string& warning : refinement.warnings) text += fmt::format("\nWARNING: {}.", warning);
  return text;
}

std::string hydrogen_treatment(const bloch::RefinementSettings& settings, const bloch::Refinement& refinement) {
  const auto count = std::ranges::count(refinement.structure.sites, bloch::hydrogen, &bloch::Site::atomic_number);
  if (count == 0) return "undef";
  if (count == std::ssize(refinement.riding_sites)) return "constr";
  if (!refinement.riding_sites.empty()) return "mixed";
  if (settings.trainable.positions) return settings.trainable.adp ? "refall" : "refxyz";
  return settings.trainable.adp ? "refU" : "noref";
}

std::string statistic(const std::optional<double>& value, int decimals) {
  return value ? cif::measured_text(*value, 0, decimals) : "?";
}

void add_hand(cif::Block& block, const bloch::HandTest& test) {
  add_pair(block, "_refine_ls_abs_structure_z-score", statistic(test.z_score(), 2));
  add_pair(block, "_refine_ls_abs_structure_details",
           fmt::format("\nBoth hands were refined dynamically. This one fits {} of {} reflections\nbetter, with R_obs "
                       "= {} against {}\n(Klar et al., Nat. Chem. 15, 848, 2023).",
                       test.better, test.reflections, statistic(test.first_r_obs, 4), statistic(test.second_r_obs, 4)));
}

/// Each data file has fractions of its own, so with several they are all in the details instead.
void add_twins(cif::Block& block, const ExperimentFolder& inputs, const bloch::Refinement& refinement) {
  const std::vector<bloch::Twin>& twins = inputs.settings().sample.twins;
  if (twins.empty()) return;
  std::vector<Row> rows{{"1", "?", "1", "0", "0", "0", "1", "0", "0", "0", "1"}};
  bloch::Refined first{1};
  for (std::size_t i = 0; i < twins.size(); ++i) {
    const bloch::Refined own =
        refinement.twin_fractions.empty() ? bloch::Refined{twins[i].fraction} : refinement.twin_fractions[i];
    first = {first.value - own.value, twins.size() == 1 ? own.uncertainty : std::nullopt};
    Row& row = rows.emplace_back(
        Row{std::to_string(i + 2), inputs.data.size() == 1 ? estimate(own.value, own.uncertainty.value_or(0)) : "?"});
    for (const bloch::Vector3& line : twins[i].law) {
      for (const double entry : line) row.push_back(std::to_string(std::lround(entry)));
    }
  }
  if (inputs.data.size() == 1) rows[0][1] = estimate(first.value, first.uncertainty.value_or(0));
  Row names{"id", "mass_fraction_refined"};
  for (int k = 0; k < 9; ++k) names.push_back(fmt::format("twin_matrix_{}{}", k / 3 + 1, k % 3 + 1));
  cif::add_loop(block, "_twin_individual_", names, rows);
}

void add_statistics(cif::Block& block, const bloch::Settings& settings, const bloch::Refinement& refinement) {
  const bloch::PooledScore& pooled = refinement.scores.pooled;
  const bool least_squares = settings.refinement.optimizer.name == bloch::Optimiser::lm;
  add_pair(block, "_reflns_number_total", std::to_string(pooled.reflections));
  add_pair(block, "_reflns_number_gt", std::to_string(pooled.observed));
  add_pair(block, "_reflns_threshold_expression", "I>3\\s(I)");
  add_pair(block, "_refine_ls_structure_factor_coef", "F");
  if (least_squares) add_pair(block, "_refine_ls_matrix_type", "full");
  add_pair(block, "_refine_ls_weighting_scheme", "sigma");
  add_pair(block, "_refine_ls_weighting_details", "w=1/(\\s^2^(F)+0.0001F^2^)");
  add_pair(block, "_refine_ls_hydrogen_treatment", hydrogen_treatment(settings.refinement, refinement));
  add_pair(block, "_refine_ls_extinction_method", "none");
  add_pair(block, "_refine_ls_number_reflns", std::to_string(pooled.reflections));
  add_pair(block, "_refine_ls_number_parameters", std::to_string(pooled.parameters));
  add_pair(block, "_refine_ls_number_restraints", std::to_string(refinement.restraints));
  add_pair(block, "_refine_ls_R_factor_gt", statistic(pooled.r_obs, 4));
  add_pair(block, "_refine_ls_R_factor_all", statistic(pooled.r_all, 4));
  add_pair(block, "_refine_ls_wR_factor_ref", statistic(pooled.wr_all, 4));
  add_pair(block, "_refine_ls_goodness_of_fit_ref", statistic(pooled.goodness_of_fit, 3));
  add_pair(block, "_refine_ls_shift/su_max", statistic(refinement.largest_shift, 3));
  add_pair(block, "_refine_diff_density_max", statistic(refinement.difference_map.greatest, 3));
  add_pair(block, "_refine_diff_density_min", statistic(refinement.difference_map.least, 3));
  add_pair(block, "_refine_diff_density_rms", statistic(refinement.difference_map.rms, 3));
}

}  // namespace

std::string refined_text(const bloch::Refined& number, int exact_decimals) {
  const double uncertainty = number.uncertainty > 1e-12 ? *number.uncertainty : 0;
  return cif::measured_text(number.value, uncertainty,
                            uncertainty > 0 ? cif::decimals_for(uncertainty) : exact_decimals);
}

std::vector<std::string> twin_lines(const ExperimentFolder& inputs, const bloch::Refinement& refinement) {
  const std::vector<bloch::Twin>& twins = inputs.settings().sample.twins;
  std::vector<std::string> lines;
  for (const auto& [value, uncertainty] : refinement.twin_fractions) {
    lines.push_back(fmt::format("Fraction of the twin {} in {}: {}", twins[lines.size() % twins.size()].name,
                                inputs.data.at(lines.size() / twins.size()).measurement.name,
                                estimate(value, uncertainty.value_or(0))));
  }
  return lines;
}

std::vector<std::string> outlier_lines(std::span<const bloch::Outlier> outliers) {
  std::vector<std::string> lines;
  for (const bloch::Outlier& each : outliers) {
    lines.push_back(each.is_whole_rotation()
                        ? fmt::format("all of rotation {}", each.rotation)
                        : fmt::format("{} of rotation {}", fmt::join(each.index, " "), each.rotation));
  }
  return lines;
}

bloch::Stereochemistry refined_geometry(const ExperimentFolder& inputs, const bloch::Refinement& refinement) {
  // Those of the cell alone would pass for the whole uncertainties.
  const std::vector<double>& covariance = refinement.position_covariance;
  return bloch::stereochemistry(
      refinement.structure, covariance,
      covariance.empty() ? bloch::Cell() : cell_uncertainties(inputs, refinement.structure.cell));
}

std::string refined_cif(const ExperimentFolder& inputs, const bloch::Refinement& refinement) {
  return refined_cif(inputs, refinement, refined_geometry(inputs, refinement));
}

std::string refined_cif(const ExperimentFolder& inputs, const bloch::Refinement& refinement,
                        const bloch::Stereochemistry& geometry) {
  const cif::BlockReader input(inputs.model.path, inputs.model.block, ignore_warning);
  cif::Block block{.name = inputs.model.block.name};
  add_pair(block, "_audit_creation_method", cif::program_name());
  add_pair(block, "_computing_structure_refinement", cif::program_name());
  const bloch::Settings& settings = inputs.settings();
  const bool keeps_contents = settings.inputs.load_hydrogens && settings.inputs.add_hydrogens.empty() &&
                              !settings.refinement.trainable.occupancy && settings.refinement.free.occupancy.empty() &&
                              settings.refinement.disorder.empty();
  copy_lasting_items(block, inputs.model.block, describes_these_data(input, inputs), keeps_contents);
  if (!keeps_contents) add_formula(block, refinement.structure, input);
  add_symmetry(block, refinement.structure);
  const bloch::Cell of_cell = cell_uncertainties(inputs, refinement.structure.cell);
  add_cell(block, refinement.structure, of_cell);
  add_radiation(block, inputs.data);
  add_method(block, inputs.data);
  add_pair(block, "_refine_special_details", special_details(inputs, refinement));
  add_statistics(block, settings, refinement);
  if (refinement.hand) add_hand(block, *refinement.hand);
  add_twins(block, inputs, refinement);
  add_atom_loops(block, refinement, input);
  add_geometry_loops(block, geometry, distinct_labels(refinement.structure), refinement.structure.operators);
  return cif::to_text(block);
}

std::string reflection_list(const ExperimentFolder& inputs, const bloch::Refinement& refinement) {
  cif::Block block{.name = inputs.model.block.name};
  add_pair(block, "_audit_creation_method", cif::program_name());
  add_symmetry(block, refinement.structure);
  add_cell(block, refinement.structure, cell_uncertainties(inputs, refinement.structure.cell));
  Row frames;
  for (std::size_t file = 0; file < inputs.data.size(); ++file) {
    for (std::size_t frame = 0; frame < inputs.data[file].measurement.frames.size(); ++frame)
      frames.push_back(fmt::format("{}%{}", frame + 1, file + 1));
  }
  std::vector<Row> rows;
  for (const auto& [rotation, h, observed, sigma, calculated] : refinement.scores.reflections) {
    rows.push_back({std::to_string(h[0]), std::to_string(h[1]), std::to_string(h[2]), fmt::format("{:.7g}", calculated),
                    fmt::to_string(observed), fmt::to_string(sigma), frames.at(rotation),
                    bloch::is_observed({h, observed, sigma}) ? "o" : "<"});
  }
  cif::add_loop(block, "_refln_",
                {"index_h", "index_k", "index_l", "intensity_calc", "intensity_meas", "intensity_sigma",
                 "scale_group_code", "observed_status"},
                rows);
  return cif::to_text(block);
}

}  // namespace wholestep::io
