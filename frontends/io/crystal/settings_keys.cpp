#include "frontends/io/crystal/settings_keys.h"

namespace wholestep::io {
namespace {

/// In Å: ten micrometres, which no electron beam gets through.
constexpr double thickest = 1e5;
constexpr double most_steps = 1e9;
constexpr double most_samples = 1e4;
constexpr double any_size = 1e15;

void read_blochwave(Keys& keys, bloch::BlochwaveSettings& to) {
  using enum bloch::Method;
  keys.choose("blochwave.solver", to.solver,
              {{"auto", automatic}, {"matrix_exp", exponential}, {"bloch_eigen", eigenvectors}});
  keys.read("blochwave.absorption", to.absorption);
  keys.choose("blochwave.absorption_model", to.absorption_model,
              {{"integral", bloch::AbsorptionModel::integral}, {"clamped", bloch::AbsorptionModel::clamped}});
  keys.read("blochwave.mosaicity", to.mosaicity);
  keys.read("blochwave.g_max", to.g_max, 12);
  keys.read("blochwave.sg_max", to.sg_max, 1);
  keys.read("blochwave.rocking_curve_sampling", to.rocking_curve_sampling, most_samples);
  keys.choose("blochwave.coupling_mode", to.coupling_mode,
              {{"union", bloch::Coupling::segments}, {"per_tilt", bloch::Coupling::per_tilt}});
  keys.read("blochwave.union_adaptive", to.union_adaptive);
  keys.read("blochwave.union_max_new_beams_pct", to.union_max_new_beams_pct, 1);
  keys.read("blochwave.fixed_n_segments", to.fixed_n_segments, most_samples);
  keys.read("blochwave.rsg", to.rsg, any_size);
  keys.read("blochwave.dsg", to.dsg, 1);
  keys.read("blochwave.ignore_orientations", to.ignore_orientations, most_steps);
}

void read_preprocess(Keys& keys, bloch::PreprocessSettings& to) {
  using enum bloch::StageOrder;
  keys.read("preprocess.optimize_thickness", to.optimize_thickness);
  keys.read("preprocess.optimize_orientation", to.optimize_orientation);
  keys.choose("preprocess.stage_order", to.stage_order,
              {{"thickness_first", thickness_first}, {"orientation_first", orientation_first}});
  keys.read("preprocess.thickness.min_thickness", to.thickness.min_thickness, thickest);
  keys.read("preprocess.thickness.max_thickness", to.thickness.max_thickness, thickest);
  keys.read("preprocess.thickness.n_steps", to.thickness.n_steps, most_samples);
  keys.read("preprocess.thickness.plot", to.thickness.plot);
  const std::string search = "preprocess.orientation.nelder_mead.";
  keys.read(search + "step_size", to.nelder_mead.step_size, 45);
  keys.read(search + "max_iterations", to.nelder_mead.max_iterations, most_steps);
  keys.read(search + "x_tolerance", to.nelder_mead.x_tolerance, any_size);
  keys.read(search + "f_tolerance", to.nelder_mead.f_tolerance, any_size);
  keys.read(search + "penalize_fewer_reflections", to.nelder_mead.penalize_fewer_reflections);
}

/// The network is on by default only where nothing rules it out.
void read_thickness_model(Keys& keys, bloch::RefinementSettings& to) {
  using enum bloch::ThicknessModel;
  keys.choose("refinement.thickness_model", to.thickness_model,
              {{"fixed", fixed}, {"uniform", uniform}, {"slab", slab}});
  const bool ruled_out = to.thickness_model || to.optimizer.name == bloch::Optimiser::lm;
  const std::string section = "refinement.thickness_nn.";
  to.thickness_nn.enabled = !ruled_out;
  keys.read(section + "enabled", to.thickness_nn.enabled);
  if (to.thickness_nn.enabled && ruled_out) {
    keys.refuse(section + "enabled", to.thickness_model ? "cannot be true together with refinement.thickness_model"
                                                        : "cannot be true with the optimizer lm; remove it");
  }
  keys.read(section + "min_thickness", to.thickness_nn.min_thickness, thickest);
  keys.read(section + "max_thickness", to.thickness_nn.max_thickness, thickest);
  keys.read(section + "sample_thickness", to.thickness_nn.sample_thickness);
  keys.read(section + "num_samples", to.thickness_nn.num_samples, most_samples);
  keys.read(section + "init_seed", to.thickness_nn.init_seed, any_size);
  bool only_form = true;
  keys.choose(section + "form", only_form, {{"min_thickness", true}});
}

void read_bond_restraints(Keys& keys, bloch::BondRestraintSettings& to) {
  using enum bloch::RestraintForm;
  keys.read("refinement.restraints.bonds.weight", to.weight, any_size);
  keys.read("refinement.restraints.bonds.sigma", to.sigma, 10);
  keys.choose("refinement.restraints.bonds.form", to.form, {{"harmonic", harmonic}, {"flat", flat}});
}

void read_refinement(Keys& keys, bloch::RefinementSettings& to) {
  using enum bloch::Optimiser;
  keys.read("refinement.steps", to.steps, most_steps);
  keys.choose("refinement.optimizer.name", to.optimizer.name,
              {{"adam", adam}, {"adamw", adamw}, {"lbfgs", lbfgs}, {"lm", lm}});
  keys.read("refinement.optimizer.lr", to.optimizer.lr, any_size);
  const Keys::Choices<bool> all_or_none{{"all", true}, {"none", false}};
  keys.choose("refinement.trainable.positions", to.trainable.positions, all_or_none);
  keys.choose("refinement.trainable.adp", to.trainable.adp, all_or_none);
  keys.choose("refinement.trainable.occupancy", to.trainable.occupancy, all_or_none);
  keys.read("refinement.split.train_test", to.split.train_test);
  keys.read("refinement.split.val_frac", to.split.val_frac, any_size);
  keys.choose("refinement.hydrogens", to.hydrogens,
              {{"free", bloch::Hydrogens::free}, {"riding", bloch::Hydrogens::riding}});
  read_thickness_model(keys, to);
  read_bond_restraints(keys, to.restraints.bonds);
}

}  // namespace

bloch::Settings read_settings(Keys& keys) {
  using enum bloch::Residual;
  bloch::Settings settings;
  keys.read("name", settings.name);
  keys.read("inputs.load_hydrogens", settings.inputs.load_hydrogens);
  keys.read("inputs.isotropic_displacements_only", settings.inputs.isotropic_displacements_only);
  keys.read("sample.thicknesses", settings.sample.thicknesses, thickest);
  keys.read("sample.mean_thickness_by_dataset", settings.sample.mean_thickness_by_dataset, thickest);
  read_blochwave(keys, settings.blochwave);
  read_preprocess(keys, settings.preprocess);
  keys.choose("loss_metrics.residual", settings.loss_metrics.residual, {{"wr2", wr2}, {"robs", robs}, {"wr", wr}});
  read_refinement(keys, settings.refinement);
  return settings;
}

}  // namespace wholestep::io
