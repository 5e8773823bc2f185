#include <fmt/core.h>
#include <wholestep/experiment.h>

#include "frontends/bloch/infer.h"
#include "frontends/workflows/diffraction/checkpoint.h"
#include "frontends/workflows/diffraction/figures.h"
#include "frontends/workflows/diffraction/preprocess.h"
#include "frontends/workflows/diffraction/report.h"
#include "frontends/workflows/diffraction/saved_work.h"
#include "frontends/workflows/diffraction/score_files.h"

namespace wholestep::workflows::diffraction {
namespace {

/// It is not replaced, but the scores of another crystal must not come to lie beside it.
FileGroup any_refinement(const std::filesystem::path& folder, const Settings& basis) {
  const auto examine = [file = folder / state_file, basis] {
    return difference(load_work(file).basis, basis) == Difference::crystal ? another_crystal : Assessment();
  };
  return {{folder / state_file}, examine};
}

InferResult infer_experiment(const Experiment& source, const Options& options, Reporter& reporter) {
  const Job job(source, options, reporter);
  std::filesystem::path scores_path;
  const JobFolder folder(job, [&](const std::filesystem::path& place) {
    const bool is_refined = has_scores_of("refine", place);
    scores_path = place / (is_refined ? starting_scores_file : scores_file);
    const Settings basis = basis_of(job);
    return std::vector{kept_unless(difference_in(scores_path, basis) == Difference::none,
                                   {place / starting_table, place / starting_plot, scores_path}),
                       saved_preprocessing(job, place), any_refinement(place, basis)};
  });
  const bloch::Scores scores = bloch::infer(job.experiment(), align(job, folder));
  on_lead([&] {
    write_scores(scores_path, job, scores);
    write_intensities(folder / starting_table, scores);
    io::write_scatter_plot(folder / starting_plot, intensities_figure(job, scores));
  });
  if (scores_path.filename() != scores_file) {
    reporter.note(fmt::format("{} is the refinement's, so these scores are in {}", scores_file, scores_path.string()));
  }
  return {folder.conclude(rotation_table(scores) + score_summary(scores)), scores};
}

}  // namespace

}  // namespace wholestep::workflows::diffraction

namespace wholestep {

InferResult infer(const Experiment& experiment, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer,
                                           std::bind_front(workflows::diffraction::infer_experiment, experiment));
}

}  // namespace wholestep
