#include "frontends/bloch/infer.h"

#include <fmt/core.h>

#include "frontends/cli/diffraction/checkpoint.h"
#include "frontends/cli/diffraction/figures.h"
#include "frontends/cli/diffraction/preprocess.h"
#include "frontends/cli/diffraction/saved_work.h"
#include "frontends/cli/diffraction/score_files.h"
#include "frontends/cli/diffraction/score_text.h"
#include "frontends/cli/diffraction/workflow.h"

namespace wholestep::cli::diffraction {
namespace {

/// It is not replaced, but the scores of another crystal must not come to lie beside it.
Holding any_refinement(const std::filesystem::path& folder, const io::KeyValues& basis) {
  const auto examine = [file = folder / state_file, basis] {
    return difference(load_work(file).basis, basis) == Difference::crystal ? another_crystal : Testimony();
  };
  return {{folder / state_file}, examine};
}

}  // namespace

void infer(const ExperimentOptions& options) {
  const Job job(options);
  std::filesystem::path scores_path;
  const Results results(job, [&](const std::filesystem::path& folder) {
    const bool is_refined = has_scores_of("refine", folder);
    scores_path = folder / (is_refined ? starting_scores_file : scores_file);
    const io::KeyValues basis = basis_of(job);
    return std::vector{kept_unless(difference_in(scores_path, basis) == Difference::none,
                                   {folder / starting_table, folder / starting_plot, scores_path}),
                       saved_preprocessing(job, folder), any_refinement(folder, basis)};
  });
  const bloch::Scores scores = bloch::infer(job.experiment(), align(job, results));
  write_scores(scores_path, job, scores);
  if (scores_path.filename() != scores_file) {
    job.remark(fmt::format("{} is the refinement's, so these scores are in {}", scores_file, scores_path.string()));
  }
  write_intensities(results / starting_table, scores);
  plot_intensities(results / starting_plot, job, scores);
  job.show(rotation_table(scores) + score_summary(scores));
  results.finish();
}

}  // namespace wholestep::cli::diffraction
