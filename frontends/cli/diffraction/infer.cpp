#include "frontends/bloch/infer.h"

#include "frontends/cli/diffraction/figures.h"
#include "frontends/cli/diffraction/preprocess.h"
#include "frontends/cli/diffraction/score_files.h"
#include "frontends/cli/diffraction/score_text.h"
#include "frontends/cli/diffraction/workflow.h"

namespace wholestep::cli::diffraction {

void infer(const ExperimentOptions& options) {
  constexpr const char* table = "starting_intensities.csv";
  constexpr const char* plot = "starting_intensities.png";
  const Job job(options);
  const Results results(job, {scores_file, table, plot});
  const bloch::Scores scores = bloch::infer(job.experiment(), align(job, results));
  write_scores(results / scores_file, job, scores);
  write_intensities(results / table, scores);
  plot_intensities(results / plot, job, scores);
  job.show(rotation_table(scores) + score_summary(scores));
  results.finish();
}

}  // namespace wholestep::cli::diffraction
