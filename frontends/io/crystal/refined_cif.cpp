#include "frontends/io/crystal/refined_cif.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "frontends/bloch/elements.h"
#include "frontends/bloch/refinement/realignment.h"
#include "frontends/io/crystal/atom_loops.h"
#include "frontends/io/crystal/group_tables.h"
#include "frontends/io/crystal/items.h"
#include "frontends/io/crystal/operators.h"

namespace wholestep::io {
namespace {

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
/// Nothing here tests the hand.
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
  if (rows.size() == 1) return add_pair(block, "_diffrn_radiation_wavelength", rows[0][0]);
  cif::add_loop(block, "_diffrn_radiation_", {"wavelength", "wavelength_id"}, rows);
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
  const bloch::Searches searches = bloch::later_searches(inputs.settings());
  if (searches.orientation) text += "\nThe orientation of each frame is fitted, and counts as two parameters.";
  if (searches.thickness) text += "\nThe thickness of each frame is fitted, and counts as a parameter.";
  for (std::size_t i = 0; i < refinement.thicknesses.size(); ++i) {
    text += fmt::format("\nThickness for {}: {} \\%A", inputs.data.at(i).measurement.name,
                        thickness_text(refinement.thicknesses[i]));
  }
  if (!inputs.settings().inputs.load_hydrogens) text += "\nAny hydrogen atoms of the starting model are left out.";
  for (const std::string& warning : refinement.warnings) text += fmt::format("\nWARNING: {}.", warning);
  return text;
}

std::string hydrogen_treatment(const bloch::RefinementSettings& settings, const bloch::Structure& structure) {
  if (std::ranges::count(structure.sites, bloch::hydrogen, &bloch::Site::atomic_number) == 0) return "undef";
  if (settings.hydrogens == bloch::Hydrogens::riding) return "constr";
  if (settings.trainable.positions) return settings.trainable.adp ? "refall" : "refxyz";
  return settings.trainable.adp ? "refU" : "noref";
}

std::string statistic(const std::optional<double>& value, int decimals) {
  return value ? cif::measured_text(*value, 0, decimals) : "?";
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
  add_pair(block, "_refine_ls_hydrogen_treatment", hydrogen_treatment(settings.refinement, refinement.structure));
  add_pair(block, "_refine_ls_extinction_method", "none");
  add_pair(block, "_refine_ls_number_reflns", std::to_string(pooled.reflections));
  add_pair(block, "_refine_ls_number_parameters", std::to_string(pooled.parameters));
  add_pair(block, "_refine_ls_number_restraints", std::to_string(refinement.restraints));
  add_pair(block, "_refine_ls_R_factor_gt", statistic(pooled.r_obs, 4));
  add_pair(block, "_refine_ls_R_factor_all", statistic(pooled.r_all, 4));
  add_pair(block, "_refine_ls_wR_factor_ref", statistic(pooled.wr_all, 4));
  add_pair(block, "_refine_ls_goodness_of_fit_ref", statistic(pooled.goodness_of_fit, 3));
  add_pair(block, "_refine_ls_shift/su_max", statistic(refinement.largest_shift, 3));
}

}  // namespace

std::string thickness_text(const bloch::RefinedThickness& thickness) {
  const double uncertainty = thickness.uncertainty.value_or(0);
  return cif::measured_text(thickness.value, uncertainty, uncertainty > 0 ? cif::decimals_for(uncertainty) : 1);
}

std::string refined_cif(const ExperimentFolder& inputs, const bloch::Refinement& refinement) {
  const cif::BlockReader input(inputs.model.path, inputs.model.block, ignore_warning);
  cif::Block block{.name = inputs.model.block.name};
  add_pair(block, "_audit_creation_method", cif::program_name());
  add_pair(block, "_computing_structure_refinement", cif::program_name());
  const bloch::Settings& settings = inputs.settings();
  const bool keeps_contents = settings.inputs.load_hydrogens && !settings.refinement.trainable.occupancy;
  copy_lasting_items(block, inputs.model.block, describes_these_data(input, inputs), keeps_contents);
  if (!keeps_contents) add_formula(block, refinement.structure, input);
  add_symmetry(block, refinement.structure);
  cif::add_cell(block, refinement.structure.cell);
  add_radiation(block, inputs.data);
  add_pair(block, "_refine_special_details", special_details(inputs, refinement));
  add_statistics(block, settings, refinement);
  add_atom_loops(block, refinement, input);
  return cif::to_text(block);
}

}  // namespace wholestep::io
