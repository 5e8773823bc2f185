#include "frontends/workflows/diffraction/preprocess.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <wholestep/experiment.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontends/bloch/algebra.h"
#include "frontends/io/file.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/common/storage.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/diffraction/figures.h"
#include "frontends/workflows/diffraction/saved_work.h"

namespace wholestep::workflows::diffraction {
namespace {

constexpr const char* cache_file = "preprocessing.npz";
constexpr const char* scan_plot = "thickness_scan.png";

/// Of the executable or the shared library that holds this function.
std::string checksum_of_own_code() {
  Dl_info object{};
  link_map* link = nullptr;
  dladdr1(reinterpret_cast<void*>(&checksum_of_own_code), &object, reinterpret_cast<void**>(&link), RTLD_DL_LINKMAP);
  return Checksum()
      .add(io::read_file(link != nullptr && *link->l_name != '\0' ? link->l_name : "/proc/self/exe"))
      .text();
}

Settings preprocessing_basis(const Job& job) {
  Settings basis = basis_of(job);
  // Riding changes the starting U of hydrogen, and tying changes occupancies.
  std::erase_if(basis, [](const auto& entry) {
    return entry.first.starts_with("refinement.") && entry.first != "refinement.hydrogens" &&
           !entry.first.starts_with("refinement.disorder.");
  });
  basis["device"] = name_of(job.placement().compile.device);
  basis["the build"] = checksum_of_own_code();
  return basis;
}

std::optional<bloch::Preprocessing> cached(const Job& job, const std::filesystem::path& file, const Settings& basis) {
  if (!std::filesystem::exists(file)) return std::nullopt;
  try {
    const SavedWork work = load_work(file);
    const std::vector<std::string> changes = differences(work.basis, basis);
    if (!changes.empty()) throw InputError(changes.front());
    return to_preprocessing(work.arrays);
  } catch (const InputError& error) {
    job.reporter().note(fmt::format("the saved preprocessing is not used: {}", error.what()));
    return std::nullopt;
  }
}

bloch::Preprocessing search(const Job& job, const Stoppable& stoppable) {
  const Stopwatch stopwatch;
  std::optional<bloch::Preprocessing> found;
  {
    ProgressMeter progress(job.reporter(), "rotation", 0, std::ssize(job.experiment().nominal_alignments()));
    found = bloch::preprocess(job.experiment(), [&](std::size_t done, std::size_t /*total*/) {
      progress.update(done, "preprocessing");
      return !job.reporter().observer().wants_stop();
    });
  }
  if (!found) stoppable.stop();
  job.reporter().note(fmt::format("preprocessed in {}", format_duration(stopwatch.seconds())));
  return *found;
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

PreprocessResult preprocess_experiment(const Experiment& source, const Options& options, Reporter& reporter) {
  const Job job(source, options, reporter);
  const JobFolder folder(job, [&](const auto& place) { return std::vector{saved_preprocessing(job, place)}; });
  const std::vector<bloch::Alignment> alignments = align(job, folder);
  return {folder.conclude(alignment_table(job.experiment(), alignments)), alignments};
}

}  // namespace

FileGroup saved_preprocessing(const Job& job, const std::filesystem::path& folder) {
  const Paths files{folder / scan_plot, folder / cache_file};
  try {
    return kept_unless(difference(load_work(files.back()).basis, basis_of(job)) != Difference::crystal, files);
  } catch (const InputError&) {
    return kept_unless(true, files);
  }
}

std::vector<bloch::Alignment> align(const Job& job, const JobFolder& folder) {
  const bloch::PreprocessSettings& settings = job.settings().preprocess;
  if (!settings.optimize_orientation && !settings.optimize_thickness) {
    job.reporter().note("no preprocessing is asked for");
    return job.experiment().nominal_alignments();
  }
  const Settings basis = preprocessing_basis(job);
  std::optional<bloch::Preprocessing> found = cached(job, folder / cache_file, basis);
  if (on_every_rank(found.has_value())) {
    job.reporter().note("using the preprocessing in " + (folder / cache_file).string());
  } else {
    found = search(job, folder.stoppable());
    on_lead([&] { save_work(folder / cache_file, {basis, to_arrays(*found)}); });
  }
  if (settings.thickness.plot && settings.optimize_thickness)
    on_lead([&] { plot_thickness_scan(folder / scan_plot, job, *found); });
  return found->alignments;
}

}  // namespace wholestep::workflows::diffraction

namespace wholestep {

PreprocessResult preprocess(const Experiment& experiment, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer,
                                           std::bind_front(workflows::diffraction::preprocess_experiment, experiment));
}

}  // namespace wholestep
