#include "frontends/cli/diffraction/preprocess.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontends/bloch/algebra.h"
#include "frontends/cli/agreement.h"
#include "frontends/cli/console.h"
#include "frontends/cli/diffraction/alignments.h"
#include "frontends/cli/diffraction/figures.h"
#include "frontends/cli/diffraction/saved_work.h"
#include "frontends/cli/diffraction/workflow.h"
#include "frontends/cli/run/checksum.h"
#include "frontends/cli/run/progress.h"
#include "frontends/cli/run/provenance.h"
#include "frontends/io/file.h"

namespace wholestep::cli::diffraction {
namespace {

constexpr const char* cache_file = "preprocessing.npz";
constexpr const char* scan_plot = "thickness_scan.png";

io::KeyValues preprocessing_basis(const Job& job) {
  io::KeyValues basis = basis_of(job);
  // Riding changes the starting U of hydrogen.
  std::erase_if(basis, [](const auto& entry) {
    return entry.first.starts_with("refinement.") && entry.first != "refinement.hydrogens";
  });
  basis["device"] = job.placement().device_name();
  basis["the build"] = Checksum().add(io::read_file("/proc/self/exe")).text();
  return basis;
}

std::optional<bloch::Preprocessing> cached(const Job& job, const std::filesystem::path& file,
                                           const io::KeyValues& basis) {
  if (!std::filesystem::exists(file)) return std::nullopt;
  try {
    const SavedWork work = load_work(file);
    const std::vector<std::string> changes = differences(work.basis, basis);
    if (!changes.empty()) throw InputError(changes.front());
    return to_preprocessing(work.arrays);
  } catch (const InputError& error) {
    job.remark(fmt::format("the saved preprocessing is not used: {}", error.what()));
    return std::nullopt;
  }
}

bloch::Preprocessing search(const Job& job) {
  const Stopwatch stopwatch;
  std::optional<Progress> progress(std::in_place, "rotation", 0, job.experiment().nominal_alignments().size(),
                                   job.options().quiet);
  bloch::Preprocessing found = bloch::preprocess(job.experiment(), [&](std::size_t done, std::size_t /*total*/) {
                                 progress->update(done, "preprocessing");
                                 return true;
                               }).value();
  progress.reset();
  job.remark(fmt::format("preprocessed in {}", format_duration(stopwatch.seconds())));
  return found;
}

/// In degrees, between two orientations of one lattice.
double angle_between(const bloch::Matrix3& a, const bloch::Matrix3& b) {
  const bloch::Matrix3 turn = bloch::times(a, bloch::inverse(b));
  const bloch::Vector3 axis{turn[2][1] - turn[1][2], turn[0][2] - turn[2][0], turn[1][0] - turn[0][1]};
  return std::atan2(bloch::length(axis), turn[0][0] + turn[1][1] + turn[2][2] - 1) * 180 / std::numbers::pi;
}

std::string alignment_table(const bloch::Experiment& experiment, const std::vector<bloch::Alignment>& alignments) {
  const std::vector<bloch::Alignment> nominal = experiment.nominal_alignments();
  std::string table = "rotation     alpha  turned by (degrees)  thickness (Å)\n";
  for (std::size_t i = 0; i < alignments.size(); ++i) {
    const auto& [rotation, orientation, thicknesses] = alignments[i];
    table += fmt::format("{:8} {:9.3f} {:20.4f} {:14.1f}\n", rotation, experiment.frame(rotation).alpha,
                         angle_between(orientation, nominal[i].orientation), fmt::join(thicknesses, ""));
  }
  return table;
}

}  // namespace

Holding saved_preprocessing(const Job& job, const std::filesystem::path& folder) {
  const Paths files{folder / scan_plot, folder / cache_file};
  try {
    return kept_unless(difference(load_work(files.back()).basis, basis_of(job)) != Difference::crystal, files);
  } catch (const InputError&) {
    return kept_unless(true, files);
  }
}

std::vector<bloch::Alignment> align(const Job& job, const Results& results) {
  const bloch::PreprocessSettings& settings = job.settings().preprocess;
  if (!settings.optimize_orientation && !settings.optimize_thickness) {
    job.remark("no preprocessing is asked for");
    return job.experiment().nominal_alignments();
  }
  const io::KeyValues basis = preprocessing_basis(job);
  std::optional<bloch::Preprocessing> found = cached(job, results / cache_file, basis);
  if (on_every_rank(found.has_value())) {
    job.remark("using the preprocessing in " + (results / cache_file).string());
  } else {
    found = search(job);
    save_work(results / cache_file, {basis, to_arrays(*found)});
  }
  if (settings.thickness.plot && settings.optimize_thickness) plot_thickness_scan(results / scan_plot, job, *found);
  return found->alignments;
}

void preprocess(const ExperimentOptions& options) {
  const Job job(options);
  const Results results(job, [&](const auto& folder) { return std::vector{saved_preprocessing(job, folder)}; });
  job.show(alignment_table(job.experiment(), align(job, results)));
  results.finish();
}

}  // namespace wholestep::cli::diffraction
