#include "frontends/bloch/converge.h"

#include <fmt/format.h>

#include "frontends/cli/diffraction/results.h"
#include "frontends/cli/diffraction/saved_work.h"
#include "frontends/cli/diffraction/workflow.h"

namespace wholestep::cli::diffraction {
namespace {

constexpr const char* convergence_file = "convergence.json";

Json truncation_json(const bloch::Truncation& truncation) {
  return {{"g_max", truncation.g_max},
          {"sg_max", truncation.sg_max},
          {"rocking_curve_sampling", truncation.rocking_curve_sampling}};
}

Json trial_json(const bloch::ConvergenceTrial& trial) {
  Json json{{"dataset", trial.dataset}, {"raised", trial.key}, {"change", trial.change}};
  json.update(truncation_json(trial.truncation));
  return json;
}

std::string trial_line(const bloch::ConvergenceTrial& trial) {
  const auto& [g_max, sg_max, tilts] = trial.truncation;
  return fmt::format("g_max {:<5g} sg_max {:<6g} tilts {:<4} changed by R_obs {:.5f}", g_max, sg_max, tilts,
                     trial.change);
}

void expect_rotations(const std::vector<int>& rotations, int count) {
  for (const int rotation : rotations) {
    if (rotation >= 0 && rotation < count) continue;
    throw InputError(fmt::format("--rotations holds {}, but the rotations run from 0 to {}", rotation, count - 1));
  }
}

}  // namespace

void converge(const ConvergeOptions& options) {
  const Job job(options);
  expect_rotations(options.rotations, job.experiment().rotation_count());
  io::KeyValues basis = basis_of(job);
  basis["converge"] = fmt::format("{} to {}", fmt::join(options.rotations, ","), options.tolerance);
  const Results results(job, [&](const std::filesystem::path& folder) {
    const std::filesystem::path file = folder / convergence_file;
    const bool is_same = difference_in(file, basis) == Difference::none;
    return std::vector{kept_unless(is_same, {file})};
  });
  Json trials = Json::array();
  const auto note = [&](const bloch::ConvergenceTrial& trial) {
    trials.push_back(trial_json(trial));
    job.remark(trial_line(trial));
    return true;
  };
  const bloch::Truncation found =
      bloch::converge(job.experiment(),
                      {.rotations = options.rotations, .tolerance = options.tolerance, .progress = note})
          .value();

  Json json = truncation_json(found);
  json.update({{"tolerance", options.tolerance}, {"trials", trials}});
  json.update(fingerprint_entry(basis));
  write_json(results / convergence_file, json);
  job.show(
      fmt::format("For experiment.yaml:\nblochwave:\n  g_max: {:g}\n  sg_max: {:g}\n  rocking_curve_sampling: {}\n\n",
                  found.g_max, found.sg_max, found.rocking_curve_sampling));
  results.finish();
}

}  // namespace wholestep::cli::diffraction
