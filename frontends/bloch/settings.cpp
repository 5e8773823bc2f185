#include "frontends/bloch/settings.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <cmath>

namespace wholestep::bloch {
namespace {

void require_value(bool holds, std::string_view key, std::string_view rule, double value) {
  if (!holds || !std::isfinite(value)) throw InputError(fmt::format("{} must be {}, but is {}", key, rule, value));
}

void require_positive(std::string_view key, double value) { require_value(value > 0, key, "positive", value); }

void require_at_least(std::string_view key, double value, double least) {
  require_value(value >= least, key, fmt::format("at least {}", least), value);
}

void check_sample(const SampleSettings& sample) {
  if (sample.thicknesses.empty()) throw InputError("sample.thicknesses must hold at least one thickness");
  for (const double thickness : sample.thicknesses) require_positive("sample.thicknesses", thickness);
  for (const auto& [name, thickness] : sample.mean_thickness_by_dataset) {
    require_positive("sample.mean_thickness_by_dataset." + name, thickness);
  }
  double left = 1;
  for (const auto& [name, law, fraction] : sample.twins) {
    require_value(fraction >= 0 && fraction <= left, "sample.twins." + name,
                  fmt::format("a fraction from 0 to {:.3g}", left), fraction);
    left -= fraction;
  }
}

void check_blochwave(const BlochwaveSettings& blochwave) {
  require_positive("blochwave.g_max", blochwave.g_max);
  require_positive("blochwave.sg_max", blochwave.sg_max);
  require_positive("blochwave.rocking_curve_sampling", blochwave.rocking_curve_sampling);
  require_at_least("blochwave.union_max_new_beams_pct", blochwave.union_max_new_beams_pct, 0);
  require_positive("blochwave.fixed_n_segments", blochwave.fixed_n_segments);
  require_positive("blochwave.rsg", blochwave.rsg);
  require_at_least("blochwave.dsg", blochwave.dsg, 0);
  if (blochwave.absorption && blochwave.solver == Method::eigenvectors) {
    throw InputError("blochwave.solver cannot be bloch_eigen with absorption, which makes the matrix non-Hermitian");
  }
}

void check_preprocess(const PreprocessSettings& preprocess) {
  const ThicknessGridSettings& grid = preprocess.thickness;
  require_positive("preprocess.thickness.min_thickness", grid.min_thickness);
  require_at_least("preprocess.thickness.max_thickness", grid.max_thickness, grid.min_thickness);
  require_positive("preprocess.thickness.n_steps", grid.n_steps);
  const NelderMeadSettings& search = preprocess.nelder_mead;
  require_positive("preprocess.orientation.nelder_mead.step_size", search.step_size);
  require_at_least("preprocess.orientation.nelder_mead.max_iterations", search.max_iterations, 0);
  require_at_least("preprocess.orientation.nelder_mead.x_tolerance", search.x_tolerance, 0);
  require_at_least("preprocess.orientation.nelder_mead.f_tolerance", search.f_tolerance, 0);
}

void check_restraints(const RestraintSettings& restraints) {
  const std::string table = "refinement.restraints.";
  require_at_least(table + "bonds.weight", restraints.bonds.weight, 0);
  require_positive(table + "bonds.sigma", restraints.bonds.sigma);
  const auto check_targets = [&](std::string_view kind, const std::map<std::string, Target>& targets, double most) {
    for (const auto& [names, target] : targets) {
      const std::string key = fmt::format("{}{}.{}", table, kind, names);
      require_value(target.value > 0 && target.value <= most, key, fmt::format("above 0 and at most {}", most),
                    target.value);
      require_positive("the sigma of " + key, target.sigma);
    }
  };
  check_targets("distances", restraints.distances, 10);
  check_targets("angles", restraints.angles, 180);
  check_targets("displacements", restraints.displacements, 1);
  for (const auto& [names, sigma] : restraints.isotropic)
    require_positive(fmt::format("{}isotropic.{}", table, names), sigma);
  for (const auto& [names, sigma] : restraints.similar)
    require_positive(fmt::format("{}similar.{}", table, names), sigma);
  for (const auto& [names, sigma] : restraints.rigid) require_positive(fmt::format("{}rigid.{}", table, names), sigma);
}

void check_refinement(const RefinementSettings& refinement) {
  require_at_least("refinement.steps", refinement.steps, 0);
  require_positive("refinement.optimizer.lr", refinement.optimizer.lr);
  const double fraction = refinement.split.val_frac;
  require_value(fraction > 0 && fraction < 1, "refinement.split.val_frac", "between 0 and 1", fraction);
  const NetworkSettings& network = refinement.thickness_nn;
  require_positive("refinement.thickness_nn.min_thickness", network.min_thickness);
  require_at_least("refinement.thickness_nn.max_thickness", network.max_thickness, network.min_thickness);
  require_positive("refinement.thickness_nn.num_samples", network.num_samples);
  check_restraints(refinement.restraints);
  require_at_least("refinement.outliers.threshold", refinement.outliers.threshold, 2);
  if (refinement.outliers.reject && refinement.optimizer.name != Optimiser::lm)
    throw InputError("refinement.outliers.reject needs least squares; set refinement.optimizer.name: lm");
  if (refinement.optimizer.name == Optimiser::lm && thickness_model(refinement) == ThicknessModel::network) {
    throw InputError("least squares cannot refine the thickness network; set refinement.thickness_model");
  }
}

}  // namespace

ThicknessModel thickness_model(const RefinementSettings& settings) {
  if (settings.thickness_model) return *settings.thickness_model;
  if (settings.optimizer.name == Optimiser::lm) return ThicknessModel::uniform;
  return settings.thickness_nn.enabled ? ThicknessModel::network : ThicknessModel::fixed;
}

void check(const Settings& settings) {
  check_sample(settings.sample);
  check_blochwave(settings.blochwave);
  check_preprocess(settings.preprocess);
  check_refinement(settings.refinement);
}

}  // namespace wholestep::bloch
