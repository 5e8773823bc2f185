#include "frontends/io/crystal/cif_writer.h"
#include "frontends/io/crystal/refined_cif.h"
#include "frontends/io/crystal/synthetic_data.h"
#include "tests/frontends/io/crystal/gemmi_oracle.h"
#include "tests/frontends/io/crystal/samples.h"

namespace wholestep::testing {
namespace {

bloch::Refinement refinement_of(const io::ExperimentFolder& inputs) {
  bloch::Refinement refinement{.structure = inputs.structure(), .losses = {1}};
  refinement.scores.pooled = {.r_obs = 0.10034, .wr_all = 0.11328, .observed = 894, .reflections = 2682};
  return refinement;
}

TEST_CASE("an uncertainty keeps the digits from 2 to 19") {
  const auto text = [](double value, double su) {
    return io::cif::measured_text(value, su, io::cif::decimals_for(su));
  };
  CHECK(text(0.471834, 0.00081) == "0.4718(8)");
  CHECK(text(0.471834, 0.00194) == "0.4718(19)");
  CHECK(text(0.471834, 0.00196) == "0.472(2)");
  CHECK(text(0.471834, 0.00097) == "0.4718(10)");
  CHECK(text(-0.00001, 0.003) == "0.000(3)");
  CHECK(text(351.2, 4.4) == "351(4)");
  CHECK(text(351.2, 44) == "351(44)");
}

TEST_CASE("X1: a refined structure reads back in gemmi and here, with its uncertainties") {
  SampleFolder folder;
  folder.write("model.cif", "data_global\n_audit_creation_method Jana\n" + sample_structure);
  const io::ExperimentFolder inputs = folder.experiment();
  bloch::Refinement refinement = refinement_of(inputs);
  refinement.structure.cell.lengths[0] = 5.125;
  refinement.structure.sites[1].position[1] = 0.345678;
  refinement.uncertainties = {{.u_aniso = {3e-4}}, {.position = {1e-3, 5e-4, 2e-3}, .occupancy = 0.03}, {}};
  const std::string text = io::refined_cif(inputs, refinement);

  CHECK(value_in(text, "_atom_site_fract_y", 1) == "0.3457(5)");
  CHECK(value_in(text, "_atom_site_occupancy", 1) == "0.50(3)");
  CHECK(value_in(text, "_atom_site_aniso_U_11") == "0.0110(3)");
  CHECK(value_in(text, "_refine_ls_R_factor_gt") == "0.1003");
  CHECK(value_in(text, "_refine_ls_structure_factor_coef") == "F");
  CHECK(value_in(text, "_refine_ls_goodness_of_fit_ref") == "?");
  const GemmiStructure theirs = structure_in(text);
  CHECK(theirs.a == 5.125);
  CHECK(theirs.atoms_in_cell == 12);
  CHECK(theirs.u23 == 0.0023);
  CHECK(theirs.stated_u_equivalent == doctest::Approx(theirs.u_equivalent).epsilon(1e-6));

  const bloch::Structure ours = folder.structure(text).structure;
  CHECK(folder.warnings() == "");
  CHECK(ours.operators.size() == 4);
  CHECK(ours.sites.at(0).u_aniso == inputs.structure().sites[0].u_aniso);
  CHECK(ours.sites.at(1).position == bloch::Vector3{0.21, 0.3457, -0.14});
}

TEST_CASE("a refined structure keeps no result of an earlier refinement, or account of another experiment") {
  SampleFolder folder;
  const std::string extras =
      "_chemical_name_common 'a sample'\n_chemical_name_common twice\n_diffrn_source tube\n_refine_diff_density_max 1\n"
      "_refine_ls_R_factor_gt "
      "0.5\n_shelx_res_file\n;\nTITL\n;\nloop_\n_geom_bond_distance\n1.6\nloop_\n_refln_index_h\n1\n";
  const auto refined_after = [&](const std::string& wavelength) {
    folder.write("model.cif", sample_structure + extras + "_diffrn_radiation_wavelength " + wavelength);
    const io::ExperimentFolder inputs = folder.experiment();
    return io::refined_cif(inputs, refinement_of(inputs));
  };
  const std::string text = refined_after("0.71073");
  CHECK(value_in(text, "_chemical_name_common") == "'a sample'");
  CHECK(value_in(text, "_diffrn_radiation_wavelength") == "0.02508");
  for (const char* tag : {"_diffrn_source", "_shelx_res_file", "_refln_index_h"})
    CHECK(value_in(text, tag) == "absent");
  CHECK(value_in(text, "_refine_diff_density_max") == "0.000");
  CHECK(value_in(text, "_geom_bond_distance") != "1.6");
  CHECK(value_in(refined_after("0.0251"), "_diffrn_source") == "tube");
}

TEST_CASE("neither labels nor rounding change what a refined structure is") {
  SampleFolder folder;
  const io::ExperimentFolder inputs = folder.experiment();
  bloch::Refinement refinement = refinement_of(inputs);
  std::vector<bloch::Site>& sites = refinement.structure.sites;
  sites[0].label = sites[1].label = "loop_ O1' \"x\"";
  sites[0].u_aniso = {0.0002, 0.01, 0.01, 0, 0, 0};
  sites[1].u_iso = 0.0003;
  refinement.uncertainties = {{.u_aniso = {0.005}}, {.u_iso = 0.004}, {}};
  const std::string text = io::refined_cif(inputs, refinement);
  CHECK(value_in(text, "_atom_site_type_symbol", 1) == "O");
  const std::vector<bloch::Site> read = folder.structure(text).structure.sites;
  CHECK(read.at(0).label == sites[0].label);
  CHECK(read.at(0).u_aniso->front() == 0.0002);
  CHECK(read.at(1).u_iso == 0.0003);

  sites[0].label = "?";
  CHECK(folder.structure(io::refined_cif(inputs, refinement)).structure.sites.at(0).u_aniso == read[0].u_aniso);
}

TEST_CASE("a refined structure names the group of its operators, and counts the atoms that it lists") {
  SampleFolder folder;
  folder.write("model.cif",
               with(sample_structure, "P 21/n", "P 1") +
                   "_chemical_formula_sum 'H O0.5 Si' _chemical_formula_weight 37 _cell_formula_units_Z 4");
  const auto refined_with = [&](const std::vector<std::string>& overrides) {
    const io::ExperimentFolder inputs = folder.experiment(sample_experiment, overrides);
    return io::refined_cif(inputs, refinement_of(inputs));
  };
  const std::string text = refined_with({});
  CHECK(value_in(text, "_space_group_name_H-M_alt") == "'P 1 21/n 1'");
  CHECK(value_in(text, "_space_group_IT_number") == "14");
  CHECK(value_in(text, "_symmetry_space_group_name_H-M") == "absent");
  CHECK(value_in(text, "_atom_site_type_symbol", 2) == "H");
  CHECK(value_in(text, "_chemical_formula_weight") == "37");
  const std::string bare = refined_with({"inputs.load_hydrogens=false"});
  CHECK(value_in(bare, "_chemical_formula_sum") == "'O0.5 Si'");
  CHECK(value_in(bare, "_cell_formula_units_Z") == "4");
  CHECK(value_in(bare, "_chemical_formula_weight") == "absent");
}

TEST_CASE("synthetic data read back, and say what they are") {
  SampleFolder folder;
  const bloch::Measurement data = folder.data(sample_data).measurement;
  const std::string text = io::synthetic_data(data, "made from\n;\nrotation axis position: 0");
  CHECK(text.starts_with("# SYNTHETIC"));
  CHECK(value_in(text, "_refln_intensity_meas") == "-3.00");
  const io::DataFile read = folder.data(text);
  CHECK(read.synthetic);
  CHECK(read.measurement.ub == data.ub);
  CHECK(read.measurement.axis_azimuth == data.axis_azimuth);
  CHECK(read.measurement.half_range == data.half_range);
  CHECK(read.measurement.frames.at(1).omega == 230.4);
  CHECK(read.measurement.frames.at(1).observations.at(1).index == bloch::Miller{0, 4, -1});
}

TEST_CASE("a refined structure flags riding atoms, and claims no absolute configuration") {
  SampleFolder folder;
  folder.write("model.cif", sample_structure + "_chemical_absolute_configuration ad\n");
  const io::ExperimentFolder inputs = folder.experiment();
  bloch::Refinement refinement = refinement_of(inputs);
  refinement.uncertainties.assign(3, {.position = {3e-3, 3e-3, 3e-3}});
  refinement.riding_sites = {2};
  const std::string text = io::refined_cif(inputs, refinement);
  CHECK(value_in(text, "_atom_site_fract_x", 1) == "0.210(3)");
  CHECK(value_in(text, "_atom_site_fract_x", 2) == "0.100000");
  CHECK(value_in(text, "_atom_site_calc_flag", 2) == "calc");
  CHECK(value_in(text, "_atom_site_refinement_flags_posn", 1) == ".");
  CHECK(value_in(text, "_atom_site_refinement_flags_posn", 2) == "R");
  CHECK(value_in(text, "_chemical_absolute_configuration") == "absent");
}

}  // namespace
}  // namespace wholestep::testing
