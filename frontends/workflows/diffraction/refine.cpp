#include "frontends/workflows/diffraction/refine.h"

#include <fmt/core.h>

#include <array>

#include "frontends/io/crystal/ccp4.h"
#include "frontends/io/crystal/refined_cif.h"
#include "frontends/io/file.h"
#include "frontends/io/npz.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/diffraction/checkpoint.h"
#include "frontends/workflows/diffraction/figures.h"
#include "frontends/workflows/diffraction/page.h"
#include "frontends/workflows/diffraction/preprocess.h"
#include "frontends/workflows/diffraction/report.h"
#include "frontends/workflows/diffraction/saved_work.h"
#include "frontends/workflows/diffraction/score_files.h"

namespace wholestep::workflows::diffraction {
namespace {

constexpr const char* reflection_file = "refined_structure.fcf";
constexpr const char* map_file = "difference_potential.ccp4";
constexpr const char* map_plot = "difference_potential.png";
constexpr const char* report_file = "refinement_report.txt";
constexpr const char* page_file = "refinement_report.html";
constexpr const char* parameters_file = "refined_parameters.npz";
constexpr const char* intensity_table = "refined_intensities.csv";
constexpr const char* intensity_plot = "refined_intensities.png";
constexpr const char* loss_plot = "loss.png";
constexpr const char* thickness_plot = "thickness.png";
constexpr std::array own_files{structure_file,  reflection_file, map_file,       map_plot,  report_file,
                               parameters_file, intensity_table, intensity_plot, loss_plot, thickness_plot,
                               scores_file,     state_file,      page_file};

/// A refinement goes on with the atoms and the optimiser that it began with, unless it is told otherwise. The first
/// release had other defaults for both.
Experiment with_saved_defaults(Experiment source, const Options& options) {
  const std::filesystem::path file = output_folder(source, options) / state_file;
  on_each_rank([&] {
    if (!options.resume || !exists(file)) return;
    const io::ExperimentFile& now = source.inputs.description;
    const Settings saved = load_work(file).basis;
    std::vector<std::string> overrides = source.overrides;
    for (const std::string key : {"inputs.load_hydrogens", "refinement.optimizer.name"}) {
      if (!now.origins.contains(key) && saved.contains(key) && saved.at(key) != now.values.at(key))
        overrides.push_back(fmt::format("{}={}", key, saved.at(key)));
    }
    if (overrides != source.overrides) source = load_experiment(source.folder, overrides, source.precision);
  });
  return source;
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

std::vector<FileGroup> survey(const Job& job, const Checkpoint& checkpoint, bool resume,
                              const std::filesystem::path& folder) {
  const bool is_inferred = has_scores_of("infer", folder);
  FileGroup own{.examine = [&job, &checkpoint, resume, folder] {
    // Loading the state says more exactly why it cannot be resumed.
    if (resume) return Assessment{Standing::unfinished};
    return checkpoint.examine(job.settings().refinement.steps, read_record(folder / scores_file));
  }};
  for (const char* name : own_files) {
    if (name != std::string_view(scores_file) || !is_inferred) own.files.push_back(folder / name);
  }
  if (resume) return {own};
  std::vector<FileGroup> groups{own, saved_preprocessing(job, folder)};
  if (is_inferred) {
    groups.push_back(kept_unless(difference_in(folder / scores_file, basis_of(job)) != Difference::crystal,
                                 {folder / starting_table, folder / starting_plot, folder / scores_file}));
  }
  return groups;
}

bool is_least_squares(const Job& job) { return job.settings().refinement.optimizer.name == bloch::Optimiser::lm; }

/// Least squares makes searches of its own.
std::vector<bloch::Alignment> first_alignments(const Job& job, const JobFolder& folder) {
  return is_least_squares(job) ? job.experiment().nominal_alignments() : align(job, folder);
}

std::string keep_steps(Checkpoint& checkpoint, Standing standing) {
  if (standing == Standing::finished) return fmt::format("; {}", earlier_results_kept);
  checkpoint.flush();
  return fmt::format(" after {}; continue with --resume", counted(checkpoint.steps(), "step"));
}

bloch::Refinement take_steps(const Job& job, const std::vector<bloch::Alignment>& alignments, Checkpoint& checkpoint,
                             const Stoppable& stoppable) {
  if (checkpoint.steps() > 0)
    job.reporter().note(fmt::format("resuming after {}", counted(checkpoint.steps(), "step")));
  ProgressMeter progress(job.reporter(), "step", checkpoint.steps(), job.settings().refinement.steps);
  const auto after_step = [&](const bloch::RefinementProgress& now) {
    checkpoint.record(now.steps, alignments, now.state());
    progress.update(now.steps, fmt::format("loss {:.5g}", now.loss));
    stoppable.stop_if_asked();
    return true;
  };
  return bloch::refine(job.experiment(), alignments, {checkpoint.state(), after_step, job.reporter().warner()});
}

bloch::NamedArrays parameters_of(const Job& job, const bloch::Refinement& refinement) {
  bloch::NamedArrays arrays = refinement.parameters;
  if (!job.settings().preprocess.optimize_orientation) return arrays;
  const bloch::NamedArrays alignments = to_arrays({refinement.alignments});
  for (const char* name : {"rotations", "orientations"}) arrays[name] = alignments.at(name);
  return arrays;
}

void write_results(const Job& job, const JobFolder& folder, const bloch::Refinement& refinement) {
  const bloch::Stereochemistry geometry = io::refined_geometry(job.inputs(), refinement);
  io::write_file(folder / structure_file, io::refined_cif(job.inputs(), refinement, geometry));
  io::write_file(folder / reflection_file, io::reflection_list(job.inputs(), refinement));
  io::write_file(folder / map_file, io::ccp4_map(refinement.structure.cell, refinement.difference_map.values));
  plot_difference_map(folder / map_plot, job, refinement.difference_map);
  io::write_file(folder / report_file, refinement_report(job, refinement));
  io::write_file(folder / page_file, refinement_page(job, refinement, geometry));
  io::write_npz(folder / parameters_file, {.arrays = parameters_of(job, refinement)});
  write_intensities(folder / intensity_table, refinement.scores);
  io::write_scatter_plot(folder / intensity_plot, intensities_figure(job, refinement.scores));
  plot_loss(folder / loss_plot, job, refinement);
  plot_thickness(folder / thickness_plot, job, refinement.start, refinement.scores);
  // Last, since they mark the refinement as finished.
  if (has_scores_of("infer", folder / ".")) rename(folder / scores_file, folder / starting_scores_file);
  write_scores(folder / scores_file, job, refinement);
}

}  // namespace

RefineResult refine_experiment(const Experiment& source, const Options& options, Reporter& reporter) {
  const Job job(with_saved_defaults(source, options), options, reporter);
  if (!is_least_squares(job) && !job.inputs().description.origins.contains("refinement.optimizer.name"))
    reporter.note(
        "using adam, since lr or thickness_nn is set; refinement.optimizer.name: lm converges, and gives "
        "uncertainties");
  Checkpoint checkpoint(job, job.output_dir() / state_file);
  const JobFolder folder(job, std::bind_front(survey, std::cref(job), std::cref(checkpoint), options.resume),
                         std::bind_front(keep_steps, std::ref(checkpoint)));
  if (options.resume || folder.standing() == Standing::unfinished) resume_from(checkpoint, job);
  if (folder.standing() == Standing::finished) checkpoint.keep_file();
  // What is to be replaced could otherwise be taken for the outcome of this refinement, if it is stopped.
  if (options.overwrite && is_lead()) {
    for (const char* name : own_files) remove(folder / name);
    for (const char* name : {starting_table, starting_plot, starting_scores_file}) remove(folder / name);
  }

  const std::vector<bloch::Alignment> alignments =
      checkpoint.steps() > 0 ? checkpoint.alignments() : first_alignments(job, folder);
  const bloch::Refinement refinement = take_steps(job, alignments, checkpoint, folder.stoppable());
  on_lead([&] {
    checkpoint.flush();
    write_results(job, folder, refinement);
  });
  RefineResult result{folder.conclude(outcome_text(job, refinement)), refinement};
  if (options.profile) result.profile.insert(0, epoch_table(refinement.seconds_per_epoch));
  if (refinement.ending != bloch::Ending::not_finite) return result;
  throw Error(
      fmt::format("the loss stopped being finite; the results are those of step {}. Try a smaller "
                  "refinement.optimizer.lr",
                  refinement.best_step));
}

void expect_convergence(const RefineResult& result, const bloch::RefinementSettings& settings) {
  if (!result.refinement.is_unconverged() || settings.steps == 0) return;
  const bool is_cut_short = result.refinement.ending == bloch::Ending::step_limit;
  throw Error(fmt::format("least squares has not converged, as {} says; {}", result.files.front().string(),
                          is_cut_short ? "continue with --resume and more refinement.steps"
                                       : "no step lowers the loss, so refine less or add restraints"));
}

}  // namespace wholestep::workflows::diffraction

namespace wholestep {

RefineResult refine(const Experiment& experiment, const Options& options, const Observer& observer) {
  RefineResult result = workflows::on_a_device_that_works(
      options, observer, std::bind_front(workflows::diffraction::refine_experiment, experiment));
  workflows::diffraction::expect_convergence(result, experiment.inputs.settings().refinement);
  return result;
}

}  // namespace wholestep
