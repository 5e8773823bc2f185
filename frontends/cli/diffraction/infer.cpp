#include "frontends/bloch/infer.h"

#include <fmt/core.h>

#include "frontends/cli/diffraction/figures.h"
#include "frontends/cli/diffraction/preprocess.h"
#include "frontends/cli/diffraction/saved_work.h"
#include "frontends/cli/diffraction/score_files.h"
#include "frontends/cli/diffraction/score_text.h"
#include "frontends/cli/diffraction/workflow.h"

namespace wholestep::cli::diffraction {

void infer(const ExperimentOptions& options) {
  const Job job(options);
  std::filesystem::path scores_path;
  const Results results(job, [&](const std::filesystem::path& folder) {
    const bool is_refined = !options.overwrite && has_scores_of("refine", folder);
    scores_path = folder / (is_refined ? starting_scores_file : scores_file);
    const io::KeyValues basis = basis_of(job);
    std::vector<Holding> holdings{kept_unless(difference_in(scores_path, basis) == Difference::none,
                                              {folder / starting_table, folder / starting_plot, scores_path}),
                                  saved_preprocessing(job, folder)};
    if (is_refined && difference_in(folder / scores_file, basis) == Difference::crystal) {
      holdings.push_back({{folder / scores_file}, [] { return another_crystal; }});
    }
    return holdings;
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
