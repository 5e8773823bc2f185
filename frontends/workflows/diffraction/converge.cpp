#include <fmt/format.h>
#include <wholestep/experiment.h>

#include "frontends/bloch/converge.h"
#include "frontends/workflows/diffraction/job.h"
#include "frontends/workflows/diffraction/saved_work.h"

namespace wholestep::workflows::diffraction {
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

ConvergeResult converge_experiment(const Experiment& source, const ConvergenceRequest& request, const Options& options,
                                   Reporter& reporter) {
  expect_between("--tolerance", request.tolerance, 1e-6, 1);
  const Job job(source, options, reporter);
  expect_rotations(request.rotations, job.experiment().rotation_count());
  Settings basis = basis_of(job);
  basis["converge"] = fmt::format("{} to {}", fmt::join(request.rotations, ","), request.tolerance);
  const JobFolder folder(job, [&](const std::filesystem::path& place) {
    const std::filesystem::path file = place / convergence_file;
    const bool is_same = difference_in(file, basis) == Difference::none;
    return std::vector{kept_unless(is_same, {file})};
  });
  Json trials = Json::array();
  const auto note = [&](const bloch::ConvergenceTrial& trial) {
    trials.push_back(trial_json(trial));
    job.reporter().note(trial_line(trial));
    folder.stoppable().stop_if_asked();
    return true;
  };
  const bloch::Truncation found =
      bloch::converge(job.experiment(),
                      {.rotations = request.rotations, .tolerance = request.tolerance, .progress = note})
          .value();

  Json json = truncation_json(found);
  json.update({{"tolerance", request.tolerance}, {"trials", trials}});
  json.update(fingerprint_entry(basis));
  on_lead([&] { write_json(folder / convergence_file, json); });
  return {folder.conclude(fmt::format(
              "For experiment.yaml:\nblochwave:\n  g_max: {:g}\n  sg_max: {:g}\n  rocking_curve_sampling: {}\n\n",
              found.g_max, found.sg_max, found.rocking_curve_sampling)),
          found};
}

}  // namespace

}  // namespace wholestep::workflows::diffraction

namespace wholestep {

ConvergeResult converge(const Experiment& experiment, const ConvergenceRequest& request, const Options& options,
                        const Observer& observer) {
  return workflows::on_a_device_that_works(
      options, observer, std::bind_front(workflows::diffraction::converge_experiment, experiment, request));
}

}  // namespace wholestep
