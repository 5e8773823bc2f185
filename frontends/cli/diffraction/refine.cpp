#include <fmt/core.h>

#include <array>

#include "frontends/cli/agreement.h"
#include "frontends/cli/console.h"
#include "frontends/cli/diffraction/alignments.h"
#include "frontends/cli/diffraction/checkpoint.h"
#include "frontends/cli/diffraction/figures.h"
#include "frontends/cli/diffraction/preprocess.h"
#include "frontends/cli/diffraction/report.h"
#include "frontends/cli/diffraction/score_files.h"
#include "frontends/cli/diffraction/workflow.h"
#include "frontends/cli/run/progress.h"
#include "frontends/io/crystal/refined_cif.h"
#include "frontends/io/file.h"
#include "frontends/io/npz.h"

namespace wholestep::cli::diffraction {
namespace {

constexpr const char* structure_file = "refined_structure.cif";
constexpr const char* report_file = "refinement_report.txt";
constexpr const char* parameters_file = "refined_parameters.npz";
constexpr const char* intensity_table = "refined_intensities.csv";
constexpr const char* intensity_plot = "refined_intensities.png";
constexpr const char* loss_plot = "loss.png";
constexpr const char* thickness_plot = "thickness.png";
constexpr std::array own_files{structure_file, report_file,    parameters_file, intensity_table, intensity_plot,
                               loss_plot,      thickness_plot, scores_file,     state_file};

/// A refinement goes on with the atoms that it began with, unless it is told otherwise. Hydrogens have not always been
/// among them by default.
RefineOptions with_saved_defaults(RefineOptions options) {
  const std::string key = "inputs.load_hydrogens";
  const std::filesystem::path file = output_folder(options) / state_file;
  if (!options.resume || io::read_experiment_file(options.folder, options.overrides).origins.contains(key))
    return options;
  on_each_rank([&] {
    if (exists(file) && load_work(file).basis[key] == "false") options.overrides.push_back(key + "=false");
  });
  return options;
}

void resume_from(Checkpoint& checkpoint, const Job& job) {
  on_each_rank([&] { checkpoint.load(); });
  if (on_any_rank(checkpoint.steps() != from_lead(checkpoint.steps()))) {
    throw InputError(
        fmt::format("the ranks see different versions of {}; put it on a file system that they share", state_file));
  }
  const int limit = job.settings().refinement.steps;
  if (checkpoint.steps() <= limit) return;
  throw InputError(job.inputs().located(
      fmt::format("refinement.steps is {}, but the refinement to resume has taken {}", limit, checkpoint.steps())));
}

std::vector<Holding> survey(const Job& job, const Checkpoint& checkpoint, bool resume,
                            const std::filesystem::path& folder) {
  const bool is_inferred = has_scores_of("infer", folder);
  Holding own{.examine = [&job, &checkpoint, resume, folder] {
    // Loading the state says more exactly why it cannot be resumed.
    if (resume) return Testimony{Standing::unfinished};
    return checkpoint.examine(job.settings().refinement.steps, read_record(folder / scores_file));
  }};
  for (const char* name : own_files) {
    if (name != std::string_view(scores_file) || !is_inferred) own.files.push_back(folder / name);
  }
  if (resume) return {own};
  std::vector<Holding> holdings{own, saved_preprocessing(job, folder)};
  if (is_inferred) {
    holdings.push_back(kept_unless(difference_in(folder / scores_file, basis_of(job)) != Difference::crystal,
                                   {folder / starting_table, folder / starting_plot, folder / scores_file}));
  }
  return holdings;
}

void stop_at(Checkpoint& checkpoint, Standing standing) {
  if (standing == Standing::finished) return tell(fmt::format("wholestep: interrupted; {}\n", earlier_results_kept));
  checkpoint.flush();
  tell(fmt::format("wholestep: interrupted after {}; continue with --resume\n", counted(checkpoint.steps(), "step")));
}

bloch::Refinement take_steps(const Job& job, const std::vector<bloch::Alignment>& alignments, Checkpoint& checkpoint) {
  if (checkpoint.steps() > 0) job.remark(fmt::format("resuming after {}", counted(checkpoint.steps(), "step")));
  Progress progress("step", checkpoint.steps(), job.settings().refinement.steps, job.options().quiet);
  const auto after_step = [&](const bloch::RefinementProgress& now) {
    checkpoint.record(now.steps, alignments, now.state());
    progress.update(now.steps, fmt::format("loss {:.5g}", now.loss));
    return true;
  };
  const auto on_warning = [](const std::string& message) {
    erase_progress_bar();
    warn(message);
  };
  return bloch::refine(job.experiment(), alignments, {checkpoint.state(), after_step, on_warning});
}

void warn_if_unconverged(const Job& job, const bloch::Refinement& refinement) {
  if (job.settings().refinement.optimizer.name != bloch::Optimiser::lm) return;
  if (refinement.ending != bloch::Ending::step_limit) return;
  warn("least squares has not converged; continue with --resume and more refinement.steps");
}

bloch::NamedArrays parameters_of(const Job& job, const bloch::Refinement& refinement) {
  bloch::NamedArrays arrays = refinement.parameters;
  if (!job.settings().preprocess.optimize_orientation) return arrays;
  const bloch::NamedArrays alignments = to_arrays({refinement.alignments});
  for (const char* name : {"rotations", "orientations"}) arrays[name] = alignments.at(name);
  return arrays;
}

void write_results(const Job& job, const Results& results, const bloch::Refinement& refinement) {
  io::write_file(results / structure_file, io::refined_cif(job.inputs(), refinement));
  io::write_file(results / report_file, refinement_report(job, refinement));
  io::write_npz(results / parameters_file, {.arrays = parameters_of(job, refinement)});
  write_intensities(results / intensity_table, refinement.scores);
  plot_intensities(results / intensity_plot, job, refinement.scores);
  plot_loss(results / loss_plot, job, refinement);
  plot_thickness(results / thickness_plot, job, refinement.start, refinement.scores);
  // Last, since they mark the refinement as finished.
  if (is_lead() && has_scores_of("infer", results / ".")) rename(results / scores_file, results / starting_scores_file);
  write_scores(results / scores_file, job, refinement);
}

}  // namespace

void refine(const RefineOptions& options) {
  const Job job(with_saved_defaults(options));
  Checkpoint checkpoint(job, output_folder(options) / state_file);
  const Results results(job, std::bind_front(survey, std::cref(job), std::cref(checkpoint), options.resume),
                        std::bind_front(stop_at, std::ref(checkpoint)));
  if (options.resume || results.standing() == Standing::unfinished) resume_from(checkpoint, job);
  if (results.standing() == Standing::finished) checkpoint.keep_file();
  // What is to be replaced could otherwise be taken for the outcome of this refinement, if it is stopped.
  if (options.overwrite && is_lead()) {
    for (const char* name : own_files) remove(results / name);
    for (const char* name : {starting_table, starting_plot, starting_scores_file}) remove(results / name);
  }
  const std::vector<bloch::Alignment> alignments =
      checkpoint.steps() > 0 ? checkpoint.alignments() : align(job, results);
  const bloch::Refinement refinement = take_steps(job, alignments, checkpoint);
  checkpoint.flush();
  warn_if_unconverged(job, refinement);

  write_results(job, results, refinement);
  job.show(outcome_text(job, refinement));
  if (options.compile.profile) print(epoch_table(refinement.seconds_per_epoch));
  results.finish();
  if (refinement.ending != bloch::Ending::not_finite) return;
  throw Error(
      fmt::format("the loss stopped being finite; the results are those of step {}. Try a smaller "
                  "refinement.optimizer.lr",
                  refinement.best_step));
}

}  // namespace wholestep::cli::diffraction
